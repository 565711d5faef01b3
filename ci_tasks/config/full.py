"""The settings of the full gate."""

from collections.abc import Mapping
from dataclasses import dataclass

from ci_tasks.config.reader import setting
from ci_tasks.config.steps import Step, steps


@dataclass(frozen=True)
class Full:
    steps: Mapping[str, Step | None] = setting(steps, {})
