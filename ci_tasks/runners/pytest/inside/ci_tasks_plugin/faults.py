"""How a test failed, in the terms that the verdict compares between head and the base."""

from __future__ import annotations

import re
import traceback
from typing import Any

import pytest

from .orders import Orders

# unittest runs these inside pytest's call phase.
SET_UP = {"setUp", "asyncSetUp", "_callSetUp", "_pre_setup", "getfixturevalue"}
UNREACHABLE = re.compile(
    r"connection refused|could not connect to server|can't connect to|is the server running|connect call failed",
    re.IGNORECASE,
)


def describe(item: pytest.Item, call: pytest.CallInfo[None], orders: Orders) -> dict[str, Any]:
    location = [orders.relative(item.path), (item.location[1] or 0) + 1]
    if call.excinfo is None:  # a strict xfail that passed
        return {"fault": {"kind": "unexpected pass"}, "location": location}
    error, causes = call.excinfo.value, _causes(call.excinfo.value)
    frames = [(frame.f_code, line) for frame, line in traceback.walk_tb(call.excinfo.tb)]
    for code, line in frames:
        if code.co_filename == str(item.path):
            location[1] = line
    fault = {
        "kind": type(error).__qualname__,
        # The same on both sides, though each has its own checkout and temporary folder.
        "message": _text(error)
        .replace(orders.project, "")
        .replace(orders["temporary"], "$TMPDIR")
        .partition("\n")[0][:300],
        "in_setup": any(code.co_name in SET_UP for code, _ in frames),
        "missing": any(isinstance(cause, (ImportError, FileNotFoundError)) for cause in causes),
        "unreachable": any(
            isinstance(cause, ConnectionRefusedError) or UNREACHABLE.search(_text(cause)) for cause in causes
        ),
    }
    return {"fault": fault, "location": location}


def _causes(error: BaseException | None) -> list[BaseException]:
    found: list[BaseException] = []
    while error is not None and not any(error is seen for seen in found):
        found.append(error)
        error = error.__cause__ or error.__context__
    return found


def _text(error: BaseException) -> str:
    return "".join(traceback.format_exception_only(type(error), error)).strip()
