"""One checkout, with its settings and its test runner."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

from ci_tasks import config, runners
from ci_tasks.config import Leg, Settings
from ci_tasks.patterns import join
from ci_tasks.selector import Rules
from ci_tasks.system.git import Repo

PAGES = ("README*", "[Rr]eadme.md", "[Rr]eadme.rst", "/assets/readme/")


@dataclass(frozen=True)
class Project:
    repo: Repo
    settings: Settings
    runner: runners.Runner

    @classmethod
    def at(cls, root: Path) -> Self:
        settings = config.load(root)
        repo = Repo(root.resolve())
        return cls(repo, settings, runners.for_project(repo, settings))

    @classmethod
    def around(cls, folder: Path) -> Self:
        """The project whose noxfile is nearest above the folder, within its repository; else the folder itself."""
        for root in (folder, *folder.parents):
            if (root / "noxfile.py").exists():
                return cls.at(root)
            if (root / ".git").exists():
                break
        return cls.at(folder)

    @property
    def root(self) -> Path:
        return self.repo.root

    @property
    def rules(self) -> Rules:
        touched = self.settings.touched
        folders = {join(leg.root, "docs") for leg in self.runner.legs().values()} | {
            "docs",
            self.settings.light.changes,
        }
        pages = (*PAGES, *(f"/{folder}/" for folder in sorted(folders) if folder))
        return Rules(pages if touched.ignore is None else touched.ignore, touched.everything, touched.inputs)

    def leg(self, name: str) -> Leg:
        return self.runner.legs().get(name, Leg())
