"""Where fetched data and compiled code are kept. They serve every `CUEBOOK_CACHE` alike."""

import logging
import os
from pathlib import Path

from platformdirs import user_cache_path

from lib.errors import BadInput
from lib.files import cache_folder, check_writable


def shared_folders(name: str) -> list[Path]:
    """The folder `name` in the user's cache, and in `CUEBOOK_CACHE` for a home that is read-only."""
    return [user_cache_path("cuebook") / name, cache_folder() / name]


def writable_shared_folder(name: str) -> Path:
    """The first of `shared_folders` that can be written."""
    for folder in shared_folders(name):
        if _writable(folder):
            return folder
    raise BadInput(f"cannot write the cache in {cache_folder()}: name a writable folder in CUEBOOK_CACHE")


def settle_matplotlib() -> None:
    """In a read-only home, spare matplotlib its warnings and a new list of fonts at every start."""
    if _writable(user_cache_path("cuebook")):
        return
    if _writable(cache_folder()):
        os.environ.setdefault("MPLCONFIGDIR", str(cache_folder() / "matplotlib"))
    else:
        # It makes do with a temporary folder. A command that needs the cache will say so itself.
        logging.getLogger("matplotlib").setLevel(logging.ERROR)


def _writable(folder: Path) -> bool:
    try:
        check_writable(folder / "probe")
    except BadInput, OSError:
        return False
    return True
