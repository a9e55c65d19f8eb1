"""One process at a time for a file or a folder."""

import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from lib.errors import BadInput

# Long enough for a second attempt, as the first may only clear away a dead holder's lock.
_GRACE_SECONDS = 0.2

warnings.filterwarnings("ignore", "flock not supported")


@contextmanager
def locked(path: Path, *, busy: str, wait: bool = True) -> Iterator[None]:
    """Hold the lock file `path`. If another process has it, say `busy` and wait, or without `wait` refuse.

    The system lifts the lock of a process that dies. On a file system without `flock` the file names its
    holder, and filelock lifts it if that was a process of this host. One of another host may be alive for all
    that we can tell, so the message leaves it to the user.
    """
    lock = FileLock(path)
    try:
        lock.acquire(timeout=_GRACE_SECONDS)
    except Timeout:
        message = f"{busy} (if that process is gone, remove {path})"
        if not wait:
            raise BadInput(message) from None
        print(message, file=sys.stderr)
        lock.acquire()
    except OSError as error:
        raise BadInput(f"cannot lock {path}: {error.strerror}: choose a folder elsewhere") from error
    try:
        yield
    finally:
        lock.release()
