import json

import pandas as pd
import pytest
from playwright.sync_api import expect

from lib.book.layout import Book

PHONE = {"width": 360, "height": 740}
TYPESET = "async () => { await window.MathJax?.startup.promise; await document.fonts.ready; }"
# What sticks out of the screen, unless it is in a box that the reader can scroll.
TOO_WIDE = """() => {
    const edge = document.documentElement.clientWidth + 1;
    const scrolls = (box) => box.tagName != "ARTICLE" && (
        ["auto", "scroll"].includes(getComputedStyle(box).overflowX) || scrolls(box.parentElement));
    return [...document.querySelectorAll("article.bd-article *:not(mjx-assistive-mml *, .headerlink)")]
        .filter((each) => each.getBoundingClientRect().right > edge && !scrolls(each.parentElement))
        .slice(0, 3).map((each) => each.outerHTML.slice(0, 200));
}"""


@pytest.mark.parametrize("name", Book().pages())
def test_a_page_loads_whole_and_fits_a_phone(page, address, name):
    page.goto(f"{address}/{name}.html")
    page.evaluate(TYPESET)
    assert page.locator("article .math:not(:has(mjx-container))").all_text_contents() == []
    # MathJax prints an unknown command in red.
    assert page.locator('mjx-merror, mjx-container [mathcolor="red"]').all_text_contents() == []
    unfit = "images => images.filter(each => !each.naturalWidth || !each.alt.trim()).map(each => each.src)"
    assert page.locator("img").evaluate_all(unfit) == []
    page.set_viewport_size(PHONE)
    page.locator("article details").evaluate_all("folds => folds.forEach(each => each.open = true)")
    assert page.evaluate(TOO_WIDE) == []
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]


def test_the_sites_own_address_leads_to_the_front_page(page, address):
    page.goto(f"{address}/index.html")
    expect(page).to_have_url(f"{address}/book/index.html")


def test_mathematics_is_drawn_in_its_own_font(page, address):
    page.goto(f"{address}/chapters/capacity_limits.html")
    page.evaluate(TYPESET)
    expect(page.locator("div.math mjx-container").first).to_be_visible()
    assert "MJXTEX" in page.evaluate(
        "[...document.fonts].filter(f => f.status == 'loaded').map(f => f.family)"
    )


def test_search_finds_a_chapter(page, address):
    page.goto(f"{address}/book/manual/install.html")
    page.get_by_role("button", name="Search").first.click()
    page.locator("input[type=search]:visible").fill("lesion")
    page.keyboard.press("Enter")
    page.locator('ul.search a[href*="decision_sites"]').first.click()
    expect(page.locator("article h1").first).to_be_visible()
    assert "chapters/decision_sites.html" in page.url


def test_the_menu_opens_on_a_phone(page, address):
    page.set_viewport_size(PHONE)
    page.goto(f"{address}/book/manual/install.html")
    page.locator(".primary-toggle:visible").click()
    expect(page.locator('a[href$="chapters/stimuli.html"]:visible').first).to_be_in_viewport()


def test_a_notebook_and_a_table_are_saved_by_a_click(page, address):
    def saved(link):
        page.goto(f"{address}/chapters/capacity_limits.html")
        with page.expect_download() as download:
            page.locator(link).first.click()
        return download.value

    notebook = saved(".chapter-download a")
    assert notebook.suggested_filename == "capacity_limits.ipynb"
    assert json.loads(notebook.path().read_bytes())["cells"]
    assert len(pd.read_csv(saved("#capacity-figure-3 a.download").path())) >= 18
