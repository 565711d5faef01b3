"""What kind of box this is."""

import os
import sys


def cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def in_ci() -> bool:
    return os.environ.get("CI", "").lower() not in ("", "0", "false")


def describe() -> str:
    import psutil

    memory = psutil.virtual_memory()
    return f"{cores()} cores, {memory.available / 2**30:.1f} of {memory.total / 2**30:.1f} GiB free"
