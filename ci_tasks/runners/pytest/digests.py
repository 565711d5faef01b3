"""What an environment was built from, as digests: equal digests, equal environments."""

import hashlib
import json
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from ci_tasks.config.reader import read_toml
from ci_tasks.runners.pytest import manifests
from ci_tasks.selector.python.modules import is_among_tests
from ci_tasks.system.git import Repo

_INSTALLING = ("a manifest", "a lock file", "a requirements file")
_PROSE = ("description", "readme", "authors", "maintainers", "keywords", "classifiers", "urls", "license")
_INSTALLERS = ("uv", "poetry", "pdm", "tox", "hatch", "setuptools", "flit", "maturin", "scikit-build", "meson-python")
_VERSION_FILE = re.compile(r"(^|/)(_*version_*|__about__)(\.py|\.txt)?$|^(src/)?[^/]+/__init__\.py$", re.IGNORECASE)


def dependencies(repo: Repo, override: Sequence[str] | None) -> str:
    """What decides which packages are installed. Of pyproject.toml, not the settings of linters or of this gate."""
    named = [re.sub(r"^(-[rc]|--\w+=)", "", word) for word in override or ()]
    paths = {path for path in repo.tree.blobs if manifests.kind(path) in _INSTALLING and not path.startswith("docs/")}
    paths |= {path for path in named if (repo.root / path).is_file()}
    documents = {path for path in paths if path.endswith("pyproject.toml") and not is_among_tests(path)}
    tables = {path: _installing_tables(repo.root / path) for path in sorted(documents)}
    return of([override, tables, _contents(repo, paths - documents)])


def native(repo: Repo) -> str:
    """What a compiler reads."""
    paths = (
        path for path in repo.tree.blobs if path.endswith(manifests.NATIVE) or manifests.kind(path) == "a build file"
    )
    return of(_contents(repo, paths))


def build(repo: Repo, *, copied: bool) -> str:
    """What an install of the project itself keeps: its version, its top-level names, and if `copied` its sources."""
    if copied:
        return of(_contents(repo, (path for path in repo.tree.blobs if not is_among_tests(path))))
    tops = {path.removeprefix("src/").partition("/")[0] for path in repo.tree.blobs if path.endswith(".py")}
    return of([native(repo), sorted(tops), _contents(repo, filter(_VERSION_FILE.search, repo.tree.blobs))])


def of(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()


def _installing_tables(path: Path) -> list[object]:
    document = read_toml(path)
    project = {key: value for key, value in manifests.table(document, "project").items() if key not in _PROSE}
    tools = {name: value for name, value in manifests.table(document, "tool").items() if name.startswith(_INSTALLERS)}
    return [project, tools, document.get("build-system"), document.get("dependency-groups")]


def _contents(repo: Repo, paths: Iterable[str]) -> dict[str, str]:
    return {
        path: repo.tree.blobs.get(path) or hashlib.sha256((repo.root / path).read_bytes()).hexdigest() for path in paths
    }
