"""Tells whether a program is still writing a file, as src/platform/unfinished_file.cc does."""

import os
import signal
import sys

_LOCAL_FILE_SYSTEMS = {"ext2", "ext3", "ext4", "xfs", "btrfs", "tmpfs", "overlay"}


def is_open_for_writing(descriptor: int) -> bool:
    """Returns False if unknown. Linux refuses a read lease on a file that is open for writing."""
    if sys.platform != "linux":
        return False
    import fcntl

    try:
        # A writer that comes during the lease sends a signal, and the usual one would end us.
        fcntl.fcntl(descriptor, fcntl.F_SETSIG, signal.SIGURG)
        fcntl.fcntl(descriptor, fcntl.F_SETLEASE, fcntl.F_RDLCK)
        fcntl.fcntl(descriptor, fcntl.F_SETLEASE, fcntl.F_UNLCK)
    except BlockingIOError:
        # A network file system refuses leases for other reasons too.
        return _file_system_of(descriptor) in _LOCAL_FILE_SYSTEMS
    except OSError:
        return False
    return False


def _file_system_of(descriptor: int) -> str:
    try:
        with open(f"/proc/self/fdinfo/{descriptor}", "rb") as facts:
            mount = next(line.split()[1] for line in facts if line.startswith(b"mnt_id:"))
        with open("/proc/self/mountinfo", "rb") as mounts:
            entry = next(line for line in mounts if line.split()[0] == mount)
    except (OSError, StopIteration):
        return ""
    return os.fsdecode(entry.partition(b" - ")[2].split()[0])
