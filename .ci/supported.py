"""Say why the pins of constraints.txt cannot be installed here. `make` runs this first, on any Python 3."""

import platform
import sys
import sysconfig
from importlib.util import find_spec

# The pins have wheels for these. safetensors has none for free threading.
PYTHON, OLDEST_GLIBC, OLDEST_MACOS = (3, 15), (2, 28), (14,)


def numbers(version):
    return tuple(int(part) for part in version.split(".") if part.isdigit())


def obstacle():
    system, machine, python = platform.system(), platform.machine(), sys.version_info[:3]
    if system == "Darwin":
        if machine != "arm64":
            return "Intel Macs, or an Intel Python on Apple silicon: torch has no build for them"
        if numbers(platform.mac_ver()[0]) < OLDEST_MACOS:
            return "macOS before 14: update it"
    elif system == "Linux":
        if machine not in ("x86_64", "aarch64"):
            return "Linux on " + machine + ": use an x86-64 or 64-bit Arm machine"
        library, version = platform.libc_ver()
        if library != "glibc":
            return "Linux without glibc: use a container of Debian or Ubuntu"
        if numbers(version) < OLDEST_GLIBC:
            return "glibc before 2.28: use a container of Debian or Ubuntu"
    else:
        return system + ": use Linux (on Windows, WSL) or macOS"
    another = ": name Python 3.15, as in make PYTHON=python3.15, or see book/manual/install.md for conda"
    if python[:2] != PYTHON:
        return "Python " + ".".join(map(str, python)) + another
    if sysconfig.get_config_var("Py_GIL_DISABLED"):
        return "a free-threaded Python" + another
    if find_spec("ensurepip") is None:
        return "a Python without ensurepip: on Debian and Ubuntu, apt install python3-venv"
    return None


if __name__ == "__main__" and obstacle():
    sys.exit("cuebook: make does not support " + obstacle())
