import pytest

pytest.register_assert_rewrite("support")

from support.checkout import Checkout  # noqa: E402
from support.samples import LIBRARY  # noqa: E402


@pytest.fixture
def empty(tmp_path):
    """A repository on the branch main, with no commit yet."""
    return Checkout(tmp_path)


@pytest.fixture
def library(empty):
    """The sample project, committed on main."""
    empty.commit(LIBRARY)
    return empty
