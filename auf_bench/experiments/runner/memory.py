"""How much memory a piece of work adds to a new process, at its peak."""

import re
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import psutil


def watch_memory() -> Callable[[], float]:
    """Returns a function that gives the peak resident size since now, less the size now, in MB.

    The kernel keeps the peak, so no brief allocation is missed. Where it cannot be reset, an
    earlier and higher peak is reported instead, which errs on the high side.
    """
    with suppress(OSError), Path("/proc/self/clear_refs").open("r+b", buffering=0) as file:
        file.write(b"5")
    before = psutil.Process().memory_info().rss
    return lambda: max(_peak_bytes() - before, 0) / 1e6


def _peak_bytes() -> int:
    if sys.platform == "linux":  # where getrusage would include the parent's peak
        status = Path("/proc/self/status").read_text()
        return 1024 * int(re.findall(r"VmHWM:\s*(\d+)", status)[0])
    elif sys.platform == "win32":  # noqa: RET505
        return int(psutil.Process().memory_info().peak_wset)
    else:
        import resource

        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
