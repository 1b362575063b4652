"""Counts a command's syncs with strace, or slows them down."""

from __future__ import annotations

import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

SYNC_CALLS = ["fsync", "fdatasync", "sync", "syncfs", "sync_file_range", "msync"]

SLOW_SYNCS = """
#define _GNU_SOURCE
#include <sys/syscall.h>
#include <unistd.h>
int fsync(int file) { usleep(MICROSECONDS); return syscall(SYS_fsync, file); }
int fdatasync(int file) { usleep(MICROSECONDS); return syscall(SYS_fdatasync, file); }
"""


def slowed(command: Sequence[str], milliseconds: int, folder: Path) -> list[str]:
    """Return the command with a pause before each sync. A tracer would slow its other work too."""
    library = folder / "slow-syncs.so"
    build = ["cc", "-shared", "-fPIC", f"-DMICROSECONDS={milliseconds * 1000}", "-xc", "-"]
    subprocess.run([*build, "-o", library], input=SLOW_SYNCS, text=True, check=True)
    return ["env", f"LD_PRELOAD={library}", *command]


class SyncLog:
    def __init__(self, folder: Path) -> None:
        self._path = folder / "syncs"
        self._counted_bytes = 0

    def traced(self, command: Sequence[str]) -> list[str]:
        strace = shutil.which("strace") or sys.exit("Counting syncs needs strace.")
        calls = ["-e", f"trace={','.join(SYNC_CALLS)}", "-e", "signal=none"]
        return [strace, "-f", "-qq", "--seccomp-bpf", *calls, "-o", str(self._path), *command]

    def take(self) -> int:
        """Count the syncs that have begun since the last call."""
        with self._path.open("rb") as log:
            log.seek(self._counted_bytes)
            trace = log.read()
        self._counted_bytes += len(trace)
        return sum(trace.count(f" {call}(".encode()) for call in SYNC_CALLS)
