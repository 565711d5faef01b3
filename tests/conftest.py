import sys

import pytest

pytest.register_assert_rewrite("support")

from support.checkout import Checkout  # noqa: E402
from support.samples import LIBRARY  # noqa: E402


def pytest_itemcollected(item):
    if item.get_closest_marker("records") and sys.version_info < (3, 12):
        item.add_marker(pytest.mark.skip(reason="recording needs Python 3.12"))


@pytest.fixture
def empty(tmp_path):
    """A repository on the branch main, with no commit yet."""
    return Checkout(tmp_path)


@pytest.fixture
def library(empty):
    """The sample project, committed on main."""
    empty.commit(LIBRARY)
    return empty
