"""The cores and the memory that this process may use, and how to tell that memory ran out.

Slurm, systemd and containers set their limits in control groups. A limit binds every group below it, and is
often set some levels above the process's own.
"""

import errno
import math
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Literal

import psutil

_PROCESS = Path("/proc/self")

# Only PyTorch's own GPU allocator has a type of error. The driver and each CUDA library have their own words.
_NO_MACHINE_MEMORY = re.compile(
    "DefaultCPUAllocator|bad_alloc|bad allocation|Cannot allocate memory|HOST_ALLOCATION_FAILED"
)
_NO_GPU_MEMORY = re.compile(
    r"^OutOfMemoryError|\b(CUDA|HIP|MPS|XPU)\b.*out of memory|CUDA_ERROR_OUT_OF_MEMORY"
    r"|\b(CU|HIP)[A-Z_]+_ALLOC(ATION)?_FAILED"
)


def usable_cores() -> int:
    """The cores that this process is allowed on, or fewer if it has a quota of processor time."""
    from joblib import cpu_count

    counts = [cpu_count()]
    for group in _control_groups("cpu"):
        for files in (["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]):
            if limit := _limit(group, files):
                counts.append(math.ceil(limit[0] / limit[1]))
    return int(min(counts))


def usable_threads() -> int:
    """One for each usable core, or as few as OMP_NUM_THREADS asks for. Of its list, the first counts."""
    asked = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    return min(usable_cores(), int(asked)) if asked.isdecimal() and int(asked) else usable_cores()


def usable_memory() -> int:
    """The machine's memory in bytes, or the tightest limit on this process."""
    sizes = [psutil.virtual_memory().total]
    for group in _control_groups("memory"):
        sizes += _limit(group, ["memory.max"]) + _limit(group, ["memory.limit_in_bytes"])
    return min(sizes)


def exhausted_memory(error: BaseException) -> Literal["machine", "GPU"] | None:
    """Whose memory ran out, if that is what `error` or its cause reports."""
    if isinstance(error, MemoryError) or (isinstance(error, OSError) and error.errno == errno.ENOMEM):
        return "machine"
    if isinstance(error, RuntimeError):
        text = f"{type(error).__name__}: {error}"
        if _NO_MACHINE_MEMORY.search(text):
            return "machine"
        if _NO_GPU_MEMORY.search(text):
            return "GPU"
    return None if error.__cause__ is None else exhausted_memory(error.__cause__)


def _limit(group: Path, files: list[str]) -> list[int]:
    """The numbers in these files, or none for no limit, which version 2 writes as "max" and 1 as -1."""
    with suppress(OSError, ValueError):
        numbers = [int(word) for name in files for word in (group / name).read_bytes().split()]
        if min(numbers) > 0:
            return numbers
    return []


def _control_groups(controller: str) -> Iterator[Path]:
    """The folders of this process's groups and of those above them, in either version. Only Linux has any."""
    try:
        memberships, mounts = (
            (_PROCESS / name).read_text("utf-8", "surrogateescape").splitlines()
            for name in ("cgroup", "mountinfo")
        )
    except OSError:
        return
    # Version 2 has a single hierarchy, which names no controller.
    groups = {
        name: path
        for _, names, path in (line.split(":", 2) for line in memberships)
        for name in names.split(",")
    }
    for mount in mounts:
        _, _, _, root, point, *_, kind, _, options = mount.split(" ")
        if kind == "cgroup2" or (kind == "cgroup" and controller in options.split(",")):
            own = Path(groups.get("" if kind == "cgroup2" else controller, root))
            # A container may have just its own group mounted, while the path still starts at the host's root.
            inner = own.relative_to(root) if own.is_relative_to(root) else Path()
            yield from (point / level for level in (inner, *inner.parents))
