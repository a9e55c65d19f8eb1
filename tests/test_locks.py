import errno
import os
import socket
import subprocess
import sys
from contextlib import contextmanager

import pytest

from lib.errors import BadInput
from lib.locks import locked

pytestmark = pytest.mark.filterwarnings("ignore:flock not supported")

HOLDER = """
import errno, fcntl, pathlib, socket, sys
from lib.locks import locked

def no_flock(*_):
    raise OSError(errno.ENOSYS, "Function not implemented")

path, flock, host = sys.argv[1:]
if flock == "False":
    fcntl.flock = no_flock
socket.gethostname = lambda: host
with locked(pathlib.Path(path), busy="waiting"):
    print("held", flush=True)
    input()
"""


@pytest.fixture
def path(tmp_path):
    return tmp_path / ".lock"


def fail_flock(monkeypatch, number):
    def flock(*_):
        raise OSError(number, os.strerror(number))

    monkeypatch.setattr("fcntl.flock", flock)


@pytest.fixture(params=[True, False], ids=["flock", "no flock"])
def flock(request, monkeypatch):
    if not request.param:
        fail_flock(monkeypatch, errno.ENOSYS)
    return request.param


@contextmanager
def holder(path, flock, host=None):
    """Another process that asks for the lock, and is killed at the end."""
    command = [sys.executable, "-c", HOLDER, path, str(flock), host or socket.gethostname()]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(command, text=True, **pipes) as process:
        try:
            yield process
        finally:
            process.kill()


def take(path):
    with locked(path, busy="in use", wait=False):
        pass


def test_a_lock_keeps_others_out_until_its_holder_is_killed(path, flock):
    with holder(path, flock) as other:
        assert other.stdout.readline() == "held\n"
        with pytest.raises(BadInput, match=f"^in use .*remove {path}"):
            take(path)
    take(path)


def test_a_process_that_waits_says_so_once_and_then_goes_on(path, flock):
    with holder(path, flock) as first:
        assert first.stdout.readline() == "held\n"
        with holder(path, flock) as second:
            assert second.stderr.readline() == f"waiting (if that process is gone, remove {path})\n"
            assert first.communicate("\n") == ("", "")
            assert second.communicate("\n") == ("held\n", "")


def test_without_flock_another_hosts_lock_stays_until_the_user_removes_it(path, monkeypatch):
    fail_flock(monkeypatch, errno.ENOSYS)
    with holder(path, False, host="another-node") as other:
        assert other.stdout.readline() == "held\n"
    with pytest.raises(BadInput, match=f"remove {path}"):
        take(path)
    path.unlink()
    take(path)


@pytest.mark.parametrize("number", [errno.ENOLCK, errno.EOPNOTSUPP])
def test_a_file_system_that_refuses_locks_is_named(path, monkeypatch, number):
    fail_flock(monkeypatch, number)
    with pytest.raises(BadInput, match=f"cannot lock {path}: {os.strerror(number)}"):
        take(path)


def test_an_error_in_the_block_is_its_own_and_frees_the_lock(path, flock):
    with pytest.raises(OSError, match="full"), locked(path, busy="in use"):
        raise OSError("full")
    take(path)
