"""Programs that only some tests need."""

import os
import shutil

import pytest


def program(name):
    """Its path. Without it the test is skipped, except in .ci/run, which installs them all."""
    path = shutil.which(name)
    if path is None:
        (pytest.fail if os.environ.get("CI_TASKS_TEST_ALL") else pytest.skip)(f"needs {name} on PATH")
    return path
