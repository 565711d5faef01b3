"""What the tests of init, of its workflows and of rules share."""

import contextlib
import io
import os
from unittest import mock

import yaml

from ci_tasks import cli
from support.checkout import Ran

SOURCE = "git+https://git.invalid/tools/ci-tasks@0123abc"


def command(checkout, *args, env=None, folder=""):
    """Runs ci-tasks in the tests' own process, which is several times quicker."""
    with (
        mock.patch.dict(os.environ, checkout.env | (env or {}), clear=True),
        contextlib.chdir(checkout.root / folder),
        contextlib.redirect_stdout(io.StringIO()) as output,
    ):
        code = cli.main(args)
    print(output.getvalue())
    return Ran(code, output.getvalue(), {}, {})


def workflow(checkout, name):
    """Every value is text."""
    return yaml.load((checkout.root / ".github" / name).read_bytes(), yaml.BaseLoader)
