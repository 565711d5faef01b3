"""The one place that installs, for sessions, probes and promotions. A stamp in the environment says from what."""

import json
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

from ci_tasks.config import Settings
from ci_tasks.errors import GateError
from ci_tasks.runners.pytest import digests
from ci_tasks.system import cache, process
from ci_tasks.system.environment import Environment, Venv, find_uv
from ci_tasks.system.git import Repo

STAMP = "ci-tasks-stamp.json"
TOOLS = ("pytest", "ruff", "mypy", "pyright", "uv")  # packages that are named after their program


def is_current(repo: Repo, settings: Settings, venv: Venv, tools: Collection[str]) -> bool:
    stamp = read_stamp(venv)
    return (
        stamp.get("dependencies") == _dependencies(repo, settings, tools)
        and stamp["build"] == digests.build(repo, copied=stamp["copied"])
        and all((repo.root / path).exists() for path in stamp["built"])
    )


def install(repo: Repo, settings: Settings, venv: Venv, log: Path, tools: Collection[str]) -> None:
    from ci_tasks.runners.pytest import recipe as recipes  # late: a warm run need not pay for it

    recipe = recipes.for_project(repo.root, settings.install, [tool for tool in tools if tool in TOOLS])
    stamp, dependencies = read_stamp(venv), _dependencies(repo, settings, tools)
    if stamp and stamp["dependencies"] != dependencies:  # a dependency that was dropped must go
        venv.create(venv.path)
    before = set(repo.untracked()) - set(stamp.get("built", ()))
    _write_stamp(venv, {"dependencies": None, "built": stamp.get("built", [])})

    def run(
        command: Sequence[str], advice: str = "Mend what it reports, or say what to install with the install setting"
    ) -> None:
        variables = Environment.of(venv).updated({"UV_PROJECT_ENVIRONMENT": str(venv.path)}).variables
        done = process.run(command, repo.root, variables, log, settings.timeout)
        if not process.succeeded(done):
            shown = " ".join([Path(command[0]).name, *command[1:]])
            raise GateError(f"The install failed: {shown} {done.ending()}. {advice}.", done.output())

    uv = venv.uv or (find_uv() if recipe.sync else None)
    rebuild = [f"--reinstall-package={name}" for name in _local_packages(venv)] if uv else []
    constraints = []
    if recipe.constraints:
        (venv.path / "constraints.txt").write_text("\n".join(recipe.constraints), encoding="utf-8")
        constraints = ["-c", (venv.path / "constraints.txt").as_uri()]
    if recipe.sync:
        if uv is None:
            raise GateError("The project has a uv.lock, which only uv installs exactly. Run pip install uv.")
        run([uv, "sync", "--locked", "--python", venv.python, *recipe.args, *rebuild])
    elif recipe.args:
        run(venv.pip("install", *recipe.args, *constraints, *rebuild))
    installer = Venv(venv.path, uv)  # uv sync removes pip
    if missing := [tool for tool in recipe.fallbacks if not process.which(tool, repo.root, {"PATH": str(venv.bin)})]:
        run(installer.pip("install", *missing, *constraints))
    if recipe.locked:
        run(installer.pip("check"), "The lock file leaves requirements broken: lock again")
    copied = not all(_local_packages(venv).values())
    built = sorted(path for path in set(repo.untracked()) - before if not path.endswith("/"))
    _write_stamp(
        venv,
        {"dependencies": dependencies, "build": digests.build(repo, copied=copied), "copied": copied, "built": built},
    )


def read_stamp(venv: Venv) -> dict[str, Any]:
    """`copied`: some local package is not editable. `built`: files that the install left among the sources."""
    return cache.read(venv.path / STAMP, 1) or {}


def _write_stamp(venv: Venv, stamp: dict[str, Any]) -> None:
    cache.write(venv.path / STAMP, 1, stamp)


def _dependencies(repo: Repo, settings: Settings, tools: Collection[str]) -> str:
    wanted = sorted(tool for tool in tools if tool in TOOLS)
    return digests.of([str(repo.root), digests.dependencies(repo, settings.install), wanted])


def _local_packages(venv: Venv) -> dict[str, bool]:
    """Each package that was installed from a folder, and whether it is editable."""
    found = {}
    for site in ("lib/*/site-packages", "Lib/site-packages"):
        for record in venv.path.glob(f"{site}/*.dist-info/direct_url.json"):
            origin = json.loads(record.read_bytes())
            if "dir_info" in origin:
                found[record.parent.name.partition("-")[0]] = origin["dir_info"].get("editable", False)
    return found
