"""What can be read from the pages' files. Links to other sites are not followed."""

import re
from urllib.parse import unquote, urlsplit
from zipfile import ZipFile

import pandas as pd
import pytest
from bs4 import BeautifulSoup

from lib.book.layout import Book
from lib.book.reader import figure_numbers
from lib.book.runs import Run
from lib.book.scoreboard import read_claims


@pytest.fixture(scope="module")
def pages(site):
    names = [*Book().pages(), "search", "genindex"]
    paths = (site / f"{name}.html" for name in names)
    return {path: BeautifulSoup(path.read_bytes(), "html.parser") for path in paths}


def target(path, link):
    address = urlsplit(link["href"])
    return ((path.parent / unquote(address.path)).resolve() if address.path else path), unquote(
        address.fragment
    )


def test_every_link_leads_to_a_file_and_an_anchor(pages):
    anchors = {path: {"", *(each["id"] for each in page.select("[id]"))} for path, page in pages.items()}
    broken = []
    for path, page in pages.items():
        for link in page.select("a[href]"):
            file, anchor = target(path, link)
            if not urlsplit(link["href"]).scheme and not (
                file.is_file() and anchor in anchors.get(file, {""})
            ):
                broken.append(f"{path.name}: {link['href']}")
    assert broken == []


def test_every_figure_has_a_caption_and_a_table_to_download(pages):
    figures = [(path, figure) for path, page in pages.items() for figure in page.select("article figure")]
    assert figures
    assert [figure["id"] for _, figure in figures if not figure.select('a.download[href$=".csv"]')] == []
    for path, figure in figures:
        assert figure.select_one(".caption-text").get_text().strip()
        assert not pd.read_csv(target(path, figure.select_one("a.download"))[0]).empty, figure["id"]


def test_no_value_stands_bare_and_the_readers_copies_number_the_figures_alike(pages, site):
    bare = (each.get_text() for page in pages.values() for each in page.select(".cell_output .text_plain"))
    assert [text for text in bare if re.match(r"[\w.-]+ = ", text.strip())] == []
    figures = (
        each for path, page in pages.items() for each in page("figure") if path.parent.name == "chapters"
    )
    shown = {each["id"]: each.find(class_="caption-number").get_text().strip() for each in figures}
    assert shown == {
        name: f"Fig. {number}" for name, number in figure_numbers(Run.read(Book())).items() if name
    }


def test_the_front_page_offers_the_source(pages, site):
    link = pages[site / "book/index.html"].select_one('article a[href$=".zip"]')
    assert "cuebook/pyproject.toml" in ZipFile(target(site / "book/index.html", link)[0]).namelist()


def test_no_picture_of_a_chapter_is_left_outside_a_figure(pages):
    assert [path.name for path, page in pages.items() if page.select(".cell_output img")] == []


@pytest.mark.parametrize("chapter", Book().chapters())
def test_a_chapter_offers_its_notebook_and_things_to_try(pages, site, chapter):
    path = site / "chapters" / f"{chapter}.html"
    assert target(path, pages[path].select_one(".chapter-download a"))[0].name == f"{chapter}.ipynb"
    assert pages[path].select("section#things-to-try li")


def test_the_scoreboard_lists_every_claim_with_a_link_to_its_figure(pages, site):
    rows = pages[site / "book/scoreboard.html"].select(".scoreboard table.claims tbody tr")
    claims = read_claims(Run.read(Book()))
    assert [row("td")[-1].get_text() for row in rows] == [claim["verdict"] for claim in claims]
    assert [row.a["href"].partition("#")[2] for row in rows] == [claim["figure"] for claim in claims]
