"""Printing the book's one-page form with headless Chromium."""

import os
import re
import secrets
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from http import HTTPStatus
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Thread
from typing import Any, BinaryIO

from lib.errors import BadInput

BROWSER_VARIABLE = "CUEBOOK_CHROMIUM"
BROWSERS = ("chromium", "chromium-browser", "google-chrome")
# The book needs no network, so neither does its printer.
OFFLINE = (
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--no-first-run",
    "--no-proxy-server",
)
# The page's own clock, which stands still while it loads: time enough for MathJax to finish.
PAGE_MILLISECONDS = 60_000
PDF_FILE = re.compile(rb"%PDF-.*%%EOF\n?", re.DOTALL)


class PrintFailed(Exception):
    """Chromium made no PDF. The message is what it said."""


def find_chromium() -> str:
    """The program that `CUEBOOK_CHROMIUM` names, or else a Chromium or Chrome on the path."""
    named = os.environ.get(BROWSER_VARIABLE)
    for name in [named] if named else BROWSERS:
        if found := shutil.which(name):
            return found
    if named:
        raise BadInput(f"{BROWSER_VARIABLE} is {named}, which is not a program")
    raise BadInput(
        "this needs Chromium or Chrome, and none is on the path: "
        f"install one (on Debian, `apt install chromium`) or set {BROWSER_VARIABLE} to its program"
    )


def print_page(chromium: str, page: Path) -> bytes:
    """The page as a PDF. Chromium touches none of our files, because a snap cannot see most folders."""
    # A snap has a /tmp of its own, and may not see TMPDIR, which can also be too long for Chromium's socket.
    with (
        TemporaryDirectory(dir="/tmp", ignore_cleanup_errors=True) as profile,
        _served(page.parent) as address,
    ):
        command = [
            chromium,
            "--headless",
            "--disable-gpu",
            *OFFLINE,
            # Chromium refuses to start as root with its sandbox.
            *["--no-sandbox"] * (os.geteuid() == 0),
            f"--user-data-dir={profile}",
            f"--virtual-time-budget={PAGE_MILLISECONDS}",
            "--no-pdf-header-footer",
            "--generate-pdf-document-outline",
            "--print-to-pdf=/dev/stdout",
            f"{address}/{page.name}",
        ]
        # Its crash reporter ignores the profile, and would write to the home, which may be read-only.
        env = os.environ | {"TMPDIR": "/tmp", "XDG_CONFIG_HOME": profile, "XDG_CACHE_HOME": profile}
        done = subprocess.run(command, capture_output=True, env=env)
    # A script that starts Chromium may print something of its own.
    pdf = PDF_FILE.search(done.stdout)
    if done.returncode or not pdf:
        raise PrintFailed(done.stderr.decode(errors="replace").strip() or f"{chromium} wrote no PDF")
    return pdf[0]


@contextmanager
def _served(folder: Path) -> Iterator[str]:
    """An address for the folder on this machine, which its other users cannot guess."""
    secret = f"/{secrets.token_hex(16)}"

    class Handler(SimpleHTTPRequestHandler):
        def send_head(self) -> BinaryIO | None:
            if self.path.startswith(f"{secret}/"):
                self.path = self.path.removeprefix(secret)
                return super().send_head()
            self.send_error(HTTPStatus.NOT_FOUND)
            return None

        def log_message(self, *arguments: Any) -> None:
            pass

    class Server(ThreadingHTTPServer):
        def handle_error(self, *arguments: Any) -> None:
            """Chromium hangs up on what it no longer needs."""

    with Server(("127.0.0.1", 0), partial(Handler, directory=folder)) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}{secret}"
        finally:
            server.shutdown()
