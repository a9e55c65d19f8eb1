import re

import pytest

from lib.book.layout import Book
from lib.book.notebooks import all_outputs, read_executed
from lib.outputs import entries


@pytest.fixture(scope="module")
def reported():
    """What the chapter reports straight from its tables, which the explorers must show too."""
    outputs = all_outputs(read_executed(Book().notebook("explorers")))
    return {each["name"]: each["value"] for each in entries(outputs, "value")}


def explorer(page, address, name):
    page.goto(f"{address}/chapters/explorers.html")
    return page.locator(f"#{name}")


def number(root, panel, row):
    text = root.get_by_role("group", name=panel).locator(".explorer-text").nth(row).inner_text()
    return float(re.match(r"-?[\d.]+", text.replace("−", "-"))[0])


def test_the_cue_explorer_shows_the_chapters_numbers(page, address, reported):
    root = explorer(page, address, "explore-cue")
    root.get_by_label("Objects").press("End")
    root.get_by_label("Blur").press("Home")
    scores = {}
    for cue in ("uninformative", "informative"):
        root.get_by_label("Cue").select_option(label=cue)
        scores[cue] = [number(root, "TP − FP", row) for row in (0, 1)]
    gains = [after - before for before, after in zip(*scores.values(), strict=True)]
    assert gains == pytest.approx(
        [reported["delta_low_cluttered"], reported["delta_high_cluttered"]], abs=0.11
    )
    assert "right answer is Yes" in root.inner_text()
    root.get_by_label("Probed category").select_option(label="absent")
    assert "right answer is No" in root.inner_text()


def test_the_race_explorer_shows_the_chapters_numbers_and_a_lesion_silences_a_site(page, address, reported):
    root = explorer(page, address, "explore-race")
    root.get_by_label("View").select_option(label="novel")
    for key, name in (("Home", "site_1_faint"), ("End", "site_1_clear")):
        root.get_by_label("Contrast").press(key)
        assert number(root, "share", 0) == pytest.approx(reported[name], abs=0.06)
    root.get_by_label("Lesion").select_option(label="sites 1 and 3")
    assert [number(root, "share", row) for row in range(3)] == [0, 100, 0]
    assert "Site 2 answers first" in root.inner_text()
    fills = root.get_by_role("group", name="share").locator(".explorer-fill")
    assert [fill.bounding_box()["width"] > 100 for fill in fills.all()] == [False, True, False]


@pytest.mark.parametrize(
    ("name", "change_the_picture"),
    [("explore-cue", [True, True, False, False, True]), ("explore-race", [True, True, False, True])],
)
def test_the_keyboard_reaches_and_works_every_control(page, address, name, change_the_picture):
    root = explorer(page, address, name)
    root.locator("input, select").first.focus()
    for changes in change_the_picture:
        page.keyboard.press("Home")
        text, picture = root.locator(".explorer-panels").inner_text(), root.locator("img").screenshot()
        page.keyboard.press("End")
        assert changes or root.locator(".explorer-panels").inner_text() != text
        assert (root.locator("img").screenshot() != picture) == changes
        page.keyboard.press("Home")
        page.keyboard.press("Tab")


@pytest.mark.parametrize("leave_and_return", ["back", "reload"])
def test_controls_and_numbers_agree_when_the_reader_returns(page, address, leave_and_return):
    root = explorer(page, address, "explore-race")

    def shown():
        controls = [control.input_value() for control in root.locator("input, select").all()]
        return controls, root.inner_text()

    default = shown()
    root.get_by_label("Lesion").select_option(label="sites 1 and 3")
    root.get_by_label("Contrast").press("End")
    lesioned = shown()
    if leave_and_return == "back":
        page.locator("article").get_by_role("link", name="decision sites").click()
        page.wait_for_url("**/decision_sites.html")
        page.go_back()
    else:
        page.reload()
    # A browser puts its remembered values back only after the page has loaded.
    page.evaluate("new Promise((done) => requestAnimationFrame(() => setTimeout(done)))")
    assert shown() in (default, lesioned)
