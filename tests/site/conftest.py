"""The built book in headless Chromium, from files and from a server on this machine, with no network."""

import os
import re
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread

import pytest
from playwright.sync_api import expect, sync_playwright

from lib.book.layout import Book
from lib.book.pdf import find_chromium
from lib.book.render import render
from lib.book.runs import Run

ELSEWHERE = re.compile(r"^https?://(?!127\.0\.0\.1:)")
# Long enough for a loaded machine. Only a failure waits this long.
PATIENCE_MS = 30_000


class QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *arguments):
        pass


@pytest.fixture(scope="session")
def site(tmp_path_factory):
    """The folder that CUEBOOK_SITE names, or a new build of the committed notebooks."""
    if named := os.environ.get("CUEBOOK_SITE"):
        return Path(named).resolve()
    return render(Run.read(Book()), tmp_path_factory.mktemp("served") / "cuebook").parent


@pytest.fixture(scope="session", params=["file", "localhost"])
def address(request, site):
    if request.param == "file":
        yield site.as_uri()
        return
    # As on GitHub Pages, the book is below the server's root, so a link to that root fails.
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(QuietHandler, directory=site.parent)) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/{site.name}"
        server.shutdown()


@pytest.fixture(scope="session")
def tab():
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=find_chromium(), args=["--disable-gpu"])
        context = browser.new_context(reduced_motion="reduce")
        context.route(ELSEWHERE, lambda route: route.abort())
        yield context.new_page()
        browser.close()


@pytest.fixture
def page(tab):
    """A page at a laptop's width. Any failed request, script error or console error fails the test."""
    faults = []
    listeners = {
        "requestfailed": lambda request: faults.append(f"{request.url}: {request.failure}"),
        "response": lambda answer: answer.status >= 400 and faults.append(f"{answer.url}: {answer.status}"),
        "pageerror": lambda error: faults.append(error.message),
        "console": lambda message: message.type == "error" and faults.append(message.text),
    }
    tab.goto("about:blank")
    tab.set_viewport_size({"width": 1280, "height": 800})
    for event, listener in listeners.items():
        tab.on(event, listener)
    yield tab
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    # A request is aborted when the reader moves on, or when it turns into a download.
    assert [fault for fault in faults if not fault.endswith("net::ERR_ABORTED")] == []
