"""What a project declares → what to install for its tests."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from packaging.dependency_groups import resolve_dependency_groups
from packaging.utils import canonicalize_name

from ci_tasks.config.reader import read_toml
from ci_tasks.errors import GateError
from ci_tasks.runners.pytest.ini import read_sections
from ci_tasks.runners.pytest.manifests import table

FOR_TESTS = ("test", "tests", "testing")
FOR_TOOLS = ("lint", "linting", "style", "typing", "types", "mypy", "dev")
FILE_FORMS = (
    "requirements/{}.txt",
    "requirements-{}.txt",
    "requirements_{}.txt",
    "{}-requirements.txt",
    "{}_requirements.txt",
    "{}/requirements.txt",
)


@dataclass(frozen=True)
class Recipe:
    args: Sequence[str]  # for `pip install`, or for `uv sync` if `sync`
    sync: bool = False
    constraints: Sequence[str] = ()  # from another tool's lock file
    fallbacks: Sequence[str] = ()  # installed afterwards, if the project's own declarations did not bring them

    @property
    def locked(self) -> bool:
        return self.sync or bool(self.constraints)


def for_project(root: Path, override: Sequence[str] | None, tools: Collection[str]) -> Recipe:
    if override is not None:
        return Recipe(override)
    document = read_toml(root / "pyproject.toml")
    groups, extras, files = _groups(document), _extras(root, document), _files(root)
    declared = {*groups, *extras, *files}
    names = [name for name in FOR_TESTS if name in declared] or [
        name for name in ("dev", "develop") if name in declared
    ]
    names += [name for name in FOR_TOOLS if tools and name in declared and name not in names]
    if (root / "uv.lock").exists():
        chosen = [f"--group={name}" for name in names if name in table(document, "dependency-groups")]
        return Recipe(
            ["--all-packages", *chosen, *(f"--extra={name}" for name in names if name in extras)],
            sync=True,
            fallbacks=sorted(tools),
        )
    args = []
    if "project" in document or "build-system" in document or (root / "setup.py").exists():
        wanted = ",".join(name for name in names if name in extras)
        if table(document, "tool", "poetry").get("package-mode", True):
            args += ["-e", f".[{wanted}]" if wanted else "."]
    for path in ["requirements.txt", *(path for name in names for path in files.get(name, ()))]:
        args += ["-r", path] if (root / path).is_file() else []
    args += [requirement for name in names for requirement in groups.get(name, ())]
    if not declared.intersection(FOR_TESTS):
        args += _from_task_runners(root, document)
    return Recipe(args, constraints=list(_pins(root)), fallbacks=sorted({"pytest", *tools}))


def _groups(document: dict[str, Any]) -> dict[str, list[str]]:
    standard = table(document, "dependency-groups")
    try:
        found = {str(canonicalize_name(name)): list(resolve_dependency_groups(standard, name)) for name in standard}
    except (ExceptionGroup, LookupError, TypeError, ValueError) as error:
        cause = error.exceptions[0] if isinstance(error, ExceptionGroup) else error
        raise GateError(f"pyproject.toml: dependency-groups cannot be read: {cause}. Mend the table.") from None
    found |= {name: list(items) for name, items in table(document, "tool", "pdm", "dev-dependencies").items()}
    poetry = table(document, "tool", "poetry")
    by_name = {name: table(group, "dependencies") for name, group in table(poetry, "group").items()}
    for name, dependencies in ({"dev": table(poetry, "dev-dependencies")} | by_name).items():
        if dependencies:  # their versions come from poetry.lock
            found[name] = [*found.get(name, ()), *dependencies]
    if legacy := table(document, "tool", "uv").get("dev-dependencies"):
        found["dev"] = [*found.get("dev", ()), *legacy]
    return found


def _extras(root: Path, document: dict[str, Any]) -> set[str]:
    names = {*table(document, "project", "optional-dependencies"), *table(document, "tool", "poetry", "extras")}
    names |= {*table(document, "tool", "setuptools", "dynamic", "optional-dependencies")}
    names |= {*read_sections(root / "setup.cfg").get("options.extras_require", {})}
    if (script := root / "setup.py").is_file():
        text = script.read_text(encoding="utf-8", errors="replace")
        names |= {*re.findall(r"""['"](\w+)['"]\]?\s*[:=]""", text)} if "extras_require" in text else set()
    return {name.lower() for name in names}


def _files(root: Path) -> dict[str, list[str]]:
    found = {name: [form.format(name) for form in FILE_FORMS] for name in (*FOR_TESTS, *FOR_TOOLS)}
    return {
        name: there for name, paths in found.items() if (there := [path for path in paths if (root / path).is_file()])
    }


def _from_task_runners(root: Path, document: dict[str, Any]) -> list[str]:
    """The unconditional dependencies of tox's and hatch's test environments."""
    lines = read_sections(root / "tox.ini").get("testenv", {}).get("deps", "").splitlines()
    lines += table(document, "tool", "tox", "env_run_base").get("deps", [])
    for name in ("default", "test", "hatch-test"):
        settings = table(document, "tool", "hatch", "envs", name)
        lines += [*settings.get("dependencies", ()), *settings.get("extra-dependencies", ())]
    found = (re.sub(r"\{tox_?(inidir|root)\}/|\s#.*", "", line).strip() for line in lines if isinstance(line, str))
    return [
        re.sub(r"^(-[rc])\s+", r"\1", line) for line in found if line and not re.search(r"^[\w,!{}.-]+: |[{}]", line)
    ]


def _pins(root: Path) -> Iterator[str]:
    """A package that is locked at several versions, for several platforms, is left to the installer."""
    versions: dict[str, set[str]] = {}
    for name, key in (("poetry.lock", "package"), ("pdm.lock", "package"), ("pylock.toml", "packages")):
        for package in read_toml(root / name).get(key, ()):
            if "version" in package and not package.keys() & {"directory", "vcs", "git", "path"}:
                versions.setdefault(package["name"], set()).add(package["version"])
    return (f"{name}=={min(found)}" for name, found in sorted(versions.items()) if len(found) == 1)
