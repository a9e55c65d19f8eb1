"""The whole loop: a scripted participant does the experiment, and the file that results is scored."""

import json
import re
from functools import partial
from http.server import ThreadingHTTPServer
from threading import Thread

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from playwright.sync_api import expect

from lib.people.design import Design, make_experiment
from lib.statistics import rates_interval
from tests.site.conftest import QuietHandler

QUICK = "--cue-ms 17 --gap-ms 0 --scene-ms 50 --mask-ms 17 --pause-ms 17 --limit-ms 60000"
# The script's Yes answers, of the ten trials in each cell.
YES = {("informative", True): 9, ("informative", False): 2, ("uninformative", True): 6}
YES["uninformative", False] = 3


@pytest.fixture
def visit(tab):
    """Open an address in a new browser profile. A script error, or a request elsewhere, fails the test."""
    contexts, faults = [], []

    def open_page(address, **device):
        contexts.append(tab.context.browser.new_context(**device))
        page, home = contexts[-1].new_page(), address.rpartition("/")[0]
        page.on("pageerror", lambda error: faults.append(error.message))
        page.on("request", lambda asked: asked.url.startswith((home, "data:")) or faults.append(asked.url))
        page.goto(address)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert faults == []


@pytest.fixture
def host(tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(QuietHandler, directory=tmp_path)) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def scripted(trials):
    """The response to each of the trials."""
    cells = list(zip(trials.condition, trials.present, strict=True))
    rank = trials.groupby(["condition", "present"]).cumcount()
    return np.where(rank < [YES[cell] for cell in cells], "y", "n")


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def answer(page, key, asked=None, touch=False):
    """Wait for the question, answer it, and wait until it has gone."""
    page.wait_for_function("experiment.dataset.phase === 'probe'")
    assert asked is None or page.locator(".experiment-words").inner_text() == asked
    page.evaluate(
        """() => { window.gone = new Promise((done) =>
            new MutationObserver(done).observe(experiment, { attributeFilter: ["data-phase"] })) }"""
    )
    page.tap(f"button[value='{key}']") if touch else page.keyboard.press(key)
    page.evaluate("gone.then(() => {})")


def last_answer(page, *how, **options):
    with page.expect_download() as download:
        answer(page, *how, **options)
    download.value.save_as(download.value.suggested_filename)
    return download.value.suggested_filename


def test_from_a_file_with_keys_practice_breaks_and_a_reload_halfway(command, visit, tmp_path):
    command(f"experiment --count 40 --participants 4 --practice 2 --block 15 {QUICK} --out study")
    trials = pd.read_csv("study/trials.csv").query("participant == 3").reset_index(drop=True)
    keys, page = scripted(trials), visit((tmp_path / "study/index.html").as_uri())
    page.get_by_label("participant number").fill("3")
    press(page, "Continue")
    expect(page.locator("#experiment")).to_contain_text("enlarged up to 7 times")
    press(page, "Practise")
    for right, key in zip((True, False), pd.read_csv("study/lists/practice.csv").correct_key, strict=True):
        answer(page, key if right else "yn".replace(key, ""))
        expect(page.locator(".experiment-words")).to_contain_text(
            "Right" if right else "Wrong. The answer was"
        )
    press(page, "Start")
    for number in range(39):
        if number == 20:
            page.wait_for_function("experiment.dataset.phase === 'probe'")
            page.reload()
        if number in (15, 20, 30):
            expect(page.locator("#experiment")).to_contain_text(f"{number} of 40 trials are done")
            press(page, "Continue")
        answer(page, keys[number], f"{trials.probe[number]}?")
    file = last_answer(page, keys[39])

    saved = pd.read_csv(file)
    assert saved[trials.columns].equals(trials)
    assert saved.response.tolist() == keys.tolist() and (saved.rt > 0).all()
    assert saved.index[saved.repeated].tolist() == [20]
    frames = saved.scene_ms / saved.frame_ms
    assert frames.min() > 0.9 and abs(frames - frames.round()).median() < 0.1
    assert (saved.gap_ms == 0).all() and (saved.enlargement == 7).all()
    (person,) = json.loads(command(f"score study {file} --json").out)["participants"]
    rates = [
        person[condition][rate] for condition in ("informative", "uninformative") for rate in ("tp", "fp")
    ]
    assert (person["participant"], rates, person["delta"]) == (3, [90, 20, 60, 30], 40)

    page.reload()
    with page.expect_download() as again:
        press(page, "Save my answers again")
    assert again.value.path().read_bytes() == (tmp_path / file).read_bytes()
    press(page, "Another participant")
    expect(page.get_by_label("participant number")).to_be_visible()


def test_from_a_host_on_a_phone_by_touch(command, visit, host):
    command(
        f"experiment --task name --count 9 --participants 3 --practice 0 --enlargement 12 {QUICK} --out study"
    )
    trials = pd.read_csv("study/trials.csv").query("participant == 2")
    phone = {"viewport": {"width": 360, "height": 640}, "has_touch": True, "is_mobile": True}
    page = visit(f"{host}/study/index.html?participant=2", **phone)
    page.get_by_role("button", name="Start").tap()
    page.wait_for_function("experiment.dataset.phase === 'probe'")
    for each in page.locator("button, canvas").all():
        box = each.evaluate("(element) => element.getBoundingClientRect().toJSON()")
        assert 0 <= box["left"] < box["right"] <= 360 and 0 <= box["top"] <= box["bottom"] - 44 <= 640 - 44
    pixels = page.evaluate(
        "[...document.querySelector('canvas').getContext('2d').getImageData(0, 0, 40, 40).data]"
    )
    assert pixels[::4] == np.ravel(Image.open(f"study/{trials.mask_file.iloc[0]}")).tolist()
    *keys, last = trials.correct_key.where(trials.condition != "invalid", (trials.correct_key + 1) % 10)
    for key in keys:
        answer(page, key, touch=True)
    file = last_answer(page, last, touch=True)
    saved = pd.read_csv(file)
    assert set(saved.input) == {"touch"} and set(saved.enlargement) == {9}
    assert (1000 * saved.rt > saved.scene_ms + saved.mask_ms).all()  # timed from the scene's onset
    group = json.loads(command(f"score study {file} --json").out)["group"]
    assert (group["benefit"], group["cost"]) == (0, 100)


def test_lifting_the_finger_does_not_press_the_next_screens_button(command, visit, host):
    command(f"experiment --count 4 --participants 4 --practice 0 --block 1 {QUICK} --out study")
    page = visit(f"{host}/study/index.html#participant=1", has_touch=True)
    press(page, "Start")
    page.wait_for_function("experiment.dataset.phase === 'probe'")
    page.evaluate("window.clicks = 0; addEventListener('click', () => clicks++)")
    box, browser = page.locator("button[value='y']").bounding_box(), page.context.new_cdp_session(page)
    finger = [{"x": box["x"] + 9, "y": box["y"] + 9}]
    browser.send("Input.dispatchTouchEvent", {"type": "touchStart", "touchPoints": finger})
    expect(page.locator("#experiment")).to_contain_text("Take a break")
    browser.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    page.wait_for_timeout(300)
    assert page.evaluate("clicks") == 0


def test_an_answer_before_the_question_is_ignored_and_recorded(command, visit, host):
    command(
        f"experiment --count 4 --participants 4 --practice 0 --block 1 {QUICK} --mask-ms 1500 --out study"
    )
    page = visit(f"{host}/study/index.html#participant=1")
    press(page, "Start")
    page.wait_for_function("experiment.dataset.phase === 'mask'")
    page.keyboard.press("y")
    answer(page, "n")
    with page.expect_download() as download:
        press(page, "Save my answers so far")
    assert pd.read_csv(download.value.path())[["response", "early"]].to_numpy().tolist() == [["n", True]]


def test_the_scene_that_is_shown_is_that_of_the_list(command, visit, host):
    command(f"experiment --count 4 --participants 4 --practice 0 {QUICK} --scene-ms 60000 --out study")
    page = visit(f"{host}/study/index.html#participant=4")
    press(page, "Start")
    page.wait_for_function("experiment.dataset.phase === 'scene'")
    page.locator("canvas").screenshot(path="shown.png")
    listed = Image.open(f"study/{pd.read_csv('study/lists/participant-4.csv').image_file[0]}")
    assert np.array_equal(np.asarray(Image.open("shown.png").convert("L"))[3::7, 3::7], listed)


def test_time_outs_are_kept_and_a_run_can_be_saved_unfinished(command, visit, tmp_path):
    command(f"experiment --count 8 --participants 1 --practice 0 --block 2 {QUICK} --limit-ms 30 --out study")
    page = visit((tmp_path / "study/index.html").as_uri() + "#participant=1")
    press(page, "Start")
    with page.expect_download() as download:
        press(page, "Save my answers so far")
    assert download.value.suggested_filename.endswith("participant-1-unfinished.csv")
    saved = pd.read_csv(download.value.path())
    assert len(saved) == 2 and saved[["response", "rt"]].isna().all(axis=None)


def test_a_missing_picture_or_storage_is_said_before_any_trial(command, visit, tmp_path):
    command(f"experiment --count 4 --participants 1 {QUICK} --out study")
    (tmp_path / "study/images/scene-0003.png").unlink()
    page = visit((tmp_path / "study/index.html").as_uri())
    page.evaluate("() => { Storage.prototype.setItem = () => { throw new Error('full') } }")
    page.get_by_label("participant number").fill("1")
    press(page, "Continue")
    expect(page.get_by_role("alert")).to_contain_text("cannot keep your answers")
    press(page, "Practise")
    expect(page.locator("#experiment")).to_contain_text("images/scene-0003.png could not be loaded")


def test_a_reader_of_the_book_sees_their_own_delta(page, site, data):
    trials = make_experiment(Design(count=40, participants=1, practice=4), data).trials()
    # The book's durations are for people, so this browser gets a copy of the page with shorter ones.
    html = re.sub(
        r'"(cue|gap|scene|mask|pause)_ms":\d+', r'"\1_ms":1', (site / "chapters/observer.html").read_text()
    )
    address = (site / "chapters/observer.html").as_uri()
    page.route(address, lambda route: route.fulfill(body=html, content_type="text/html"), times=1)
    page.goto(address)
    press(page, "Practise")
    for _ in range(4):
        answer(page, "y")
    press(page, "Start")
    for key, probe in zip(scripted(trials), trials.probe, strict=True):
        answer(page, key, f"{probe}?")
    delta = rates_interval([1, -1, -1, 1], list(YES.values()), [10] * 4)
    scores = page.locator(".experiment-score")
    expect(scores.first).to_have_text(f"You: 40 [{delta.low:.0f}, {delta.high:.0f}]".replace("-", "−"))
    expect(scores).to_contain_text(["You", "low capacity", "high capacity"])
    page.evaluate("localStorage.clear()")
