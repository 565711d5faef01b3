"""The packages of a monorepo: the members of a uv workspace, and the roots of legs."""

import posixpath
import re
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

from ci_tasks.config import REST, Leg
from ci_tasks.config.reader import read_toml, texts
from ci_tasks.patterns import is_under, matches
from ci_tasks.runners.pytest import manifests
from ci_tasks.selector import walk
from ci_tasks.selector.python.graph import Edges
from ci_tasks.system.git import Repo


def members(repo: Repo, declared: Mapping[str, Leg]) -> list[str]:
    """Their folders, without the project's own."""
    return sorted({*_uv_members(repo), *(leg.root for leg in declared.values() if leg.root)})


def legs(repo: Repo, declared: Mapping[str, Leg]) -> Mapping[str, Leg]:
    """The declared legs, and one for each member that they leave alone."""
    found = dict(declared)
    for folder in _uv_members(repo):
        if not any(_takes_over(leg, folder, repo) for leg in declared.values()):
            found[next(name for name in _names(folder) if name not in (*found, REST))] = Leg(root=folder)
    return found


def own_manifests(paths: Collection[str], folders: Collection[str]) -> list[str]:
    """Those of the paths that describe one member, and so do not select everything."""
    kinds = ("a manifest", "pytest's settings")
    return [path for path in paths if posixpath.dirname(path) in folders and manifests.kind(path) in kinds]


def add_manifest(edges: Edges, path: str, files: Collection[str], root: Path, folders: Collection[str]) -> None:
    """Each of the files depends on a member's manifest if it lies in that member, or in one that requires it."""
    member = posixpath.dirname(path)
    reach = walk([member], _dependants(root, folders)) if manifests.kind(path) == "a manifest" else [member]
    for file in files:
        holders = [folder for folder in folders if is_under(file, folder)] or [""]
        if any(folder in reach for folder in holders):
            edges.uses[file].add(path)


def _uv_members(repo: Repo) -> list[str]:
    workspace = manifests.table(read_toml(repo.root / "pyproject.toml"), "tool", "uv", "workspace")
    patterns = [
        f"{sign}/{posixpath.normpath(glob)}/pyproject.toml"
        for sign, key in (("", "members"), ("!", "exclude"))
        for glob in texts(workspace.get(key, []), f"tool.uv.workspace.{key}")
    ]
    found = (path for path in repo.tree.blobs if path.endswith("/pyproject.toml")) if patterns else ()
    return sorted(posixpath.dirname(path) for path in found if matches(patterns, path))


def _takes_over(leg: Leg, folder: str, repo: Repo) -> bool:
    """A leg that starts above a member and claims files in it would lose them to the member's own leg."""
    if leg.root == folder:
        return not leg.tests
    claimed = (path for path in repo.tree.blobs if is_under(path, folder) and matches(leg.tests, path))
    return is_under(folder, leg.root) and any(claimed)


def _names(folder: str) -> Iterator[str]:
    """Names that a leg may have, best first, without end."""
    for words in (posixpath.basename(folder), folder):
        yield (name := re.sub(r"[^A-Za-z0-9_.-]+", "-", words).strip("_.-") or "member")
    while True:
        yield (name := f"{name}_")


def _dependants(root: Path, folders: Collection[str]) -> dict[str, list[str]]:
    """Member → the packages that require it. Where a manifest does not say, it may."""
    from ci_tasks.runners.pytest.declared import Package  # late: only a changed manifest pays for packaging

    packages = {folder: Package(root, folder) for folder in ("", *folders)}
    required = {folder: package.required_names() for folder, package in packages.items()}
    return {
        folder: [
            other for other, names in required.items() if names is None or not package.name or package.name in names
        ]
        for folder, package in packages.items()
        if folder
    }
