"""What runs remember. Missing, stale, corrupt or read-only means cold."""

import contextlib
import json
import os
import zlib
from pathlib import Path
from typing import Any

STATE = ".nox/ci-tasks"  # under .nox, which test runners, linters and build backends already leave alone


def state_folder(root: Path) -> Path:
    """Made if need be, and hidden from git. Raises OSError in a read-only checkout."""
    folder = root / STATE
    if not (folder / ".gitignore").exists():
        folder.mkdir(parents=True, exist_ok=True)
        (folder / ".gitignore").write_text("*\n", encoding="utf-8")
    return folder


def load(root: Path, name: str, version: int) -> Any:
    """What `store` was given, or None. The checksum turns away damage that would still parse."""
    try:
        header, _, body = (root / STATE / name).read_bytes().partition(b"\n")
        return json.loads(body) if header == _header(version, body) else None
    except (OSError, ValueError):
        return None


def store(root: Path, name: str, version: int, value: object) -> None:
    body = json.dumps(value, separators=(",", ":")).encode()
    with contextlib.suppress(OSError):
        draft = state_folder(root) / f"{name}.{os.getpid()}"
        draft.write_bytes(_header(version, body) + b"\n" + body)
        draft.replace(draft.with_name(name))


def _header(version: int, body: bytes) -> bytes:
    return f"{version} {zlib.crc32(body)}".encode()
