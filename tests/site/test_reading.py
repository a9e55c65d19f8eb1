"""Whether the pages can be read: in both modes, on a phone, by search and through the scoreboard."""

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from lib.book.layout import Book
from lib.book.runs import Run
from lib.book.scoreboard import read_claims
from tests.site.test_pages import PHONE, TYPESET

CONTRAST = {"runOnly": ["color-contrast"], "resultTypes": ["violations"]}


@pytest.mark.parametrize("name", Book().pages())
def test_text_has_enough_contrast_in_the_devices_mode(page, site, name):
    page.goto((site / f"{name}.html").as_uri())
    page.add_style_tag(content="* { transition: none !important }")
    # The long pages repeat themselves, and the checker is slow.
    page.locator(
        "article :is(dl.py:nth-of-type(n + 3), .scoreboard-chapter:nth-of-type(n + 6))"
    ).evaluate_all("parts => parts.forEach(each => each.remove())")
    for mode in ("dark", "light"):
        page.emulate_media(color_scheme=mode)
        expect(page.locator("html")).to_have_attribute("data-theme", mode)
        faults = Axe().run(page, options=CONTRAST).response["violations"]
        assert {
            (mode, node["html"][:80], node["any"][0]["message"]) for each in faults for node in each["nodes"]
        } == set()


@pytest.mark.parametrize("name", Book().pages())
def test_on_a_phone_figures_are_legible_nothing_is_cut_and_search_in_sight(page, site, name):
    page.set_viewport_size(PHONE)
    page.goto((site / f"{name}.html").as_uri())
    page.evaluate(TYPESET)
    # A figure's labels are 9 points at 100 pixels an inch, which is 12.5 pixels at its own width.
    sizes = "all => all.map(each => 12.5 * each.getBoundingClientRect().width / parseFloat(each.style.width))"
    assert [size for size in page.locator("figure img").evaluate_all(sizes) if size < 10] == []
    cut = "all => all.filter(each => each.scrollWidth > each.clientWidth + 1).map(each => each.innerText)"
    assert page.locator("div.math, .text_html, .pst-scrollable-table-container").evaluate_all(cut) == []
    for size in (PHONE, {"width": 1280, "height": 800}):
        page.set_viewport_size(size)
        page.evaluate("scrollTo({top: 1500, behavior: 'instant'})")
        expect(page.locator(".bd-header-article").get_by_role("button", name="Search")).to_be_in_viewport()


def test_the_drawer_of_a_pages_contents_closes_when_a_section_is_chosen(page, site):
    page.set_viewport_size(PHONE)
    page.goto((site / "book/discussion.html").as_uri())
    page.locator(".secondary-toggle:visible").click()
    page.locator("dialog[open]").get_by_role("link", name="Limits").click()
    expect(page.locator("dialog[open]")).to_have_count(0)
    expect(page.get_by_role("heading", name="Limits")).to_be_in_viewport()


@pytest.mark.parametrize(
    ("words", "chapter"),
    [("d prime", "sensitivity_or_bias"), ("reaction time", "decision_sites"), ("lesion", "decision_sites")],
)
def test_search_puts_the_right_chapter_first(page, site, words, chapter):
    page.goto(f"{(site / 'search.html').as_uri()}?q={words}")
    assert f"chapters/{chapter}.html" in page.locator("ul.search a").first.get_attribute("href")


def test_the_scoreboard_filters_by_verdict_and_paper(page, site):
    page.goto((site / "book/scoreboard.html").as_uri())
    claims, rows = read_claims(Run.read(Book())), page.locator("table.claims tbody tr:visible")
    assert all(each["unit"] for each in claims)
    papers = page.get_by_label("Whose claim")
    assert papers.locator("option").all_inner_texts() == [
        "any",
        "Thorat et al. (2018)",
        "Ours",
        "Tjan (2000)",
    ]
    page.get_by_label("Verdict").select_option(label="contradicted")
    expect(rows).to_have_count(sum(each["verdict"] == "contradicted" for each in claims))
    page.get_by_label("Verdict").select_option(label="any")
    papers.select_option(label="Tjan (2000)")
    expect(rows).to_have_count(sum(each["id"].startswith("sites.") for each in claims))
    expect(page.locator(".scoreboard-chapter:visible")).to_have_count(1)
