import pandas as pd
import pytest
from bs4 import BeautifulSoup

from lib.book.render import RenderFailed, render
from lib.book.runner import run_chapters
from lib.book.runs import Run
from tests.book.conftest import TINY


def files(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def site(executed_once, tmp_path_factory):
    out = tmp_path_factory.mktemp("site")
    (out / "notes.txt").write_text("mine")
    sources = files(executed_once.root)
    assert render(Run.read(executed_once), out).is_file()
    assert files(executed_once.root) == sources
    return out


def article(path):
    return BeautifulSoup(path.read_text(), "html.parser").article


def words(element):
    return " ".join(element.get_text().split())


def test_a_chapter_has_results_figures_and_mathematics(site):
    page = article(site / "chapters/tiny.html")
    assert "The score is 41.5, which is supported. See Fig. 2." in words(page)
    assert "score = 41.5" not in words(page)  # the prose has it
    assert words(page.figure).count("A blank page.") == 1
    assert [image["alt"] for image in page("img")] == ['Nothing: "at all"']
    assert "It is <large>." in words(page.table)
    assert 'src="http' not in (site / "chapters/tiny.html").read_text()
    assert (site / "_static/mathjax/tex-chtml.js").is_file()


def test_the_default_run_has_no_notice(site):
    assert not article(site / "book/index.html").select(".run-notice")


def test_other_files_in_the_folder_are_spared(site):
    assert (site / "notes.txt").read_text() == "mine"


def test_the_notebook_and_the_figures_table_can_be_downloaded(site):
    notebook, table = (
        site / "chapters" / link["href"] for link in article(site / "chapters/tiny.html").select("a.download")
    )
    assert "The score is 41.5" in notebook.read_text()
    assert notebook.read_bytes() == (site / "_sources/chapters/tiny.ipynb").read_bytes()
    assert pd.read_csv(table).to_dict("list") == {"Δ": [1.5]}


def test_a_page_quotes_values_counts_and_figures(site):
    page = article(site / "book/index.html")
    assert "It scored 41.5. Of 2 claims, 2 hold, 0 fail and 0 are ours." in words(page)
    assert page.img["src"] == article(site / "chapters/tiny.html").img["src"]
    assert "Once more." in words(page.figcaption)


def test_the_scoreboard_has_a_row_for_each_claim_with_a_link_to_its_figure(site):
    first, _ = article(site / "book/index.html").select("table.claims tbody tr")
    assert [words(cell) for cell in first("td")] == [
        "It is <large>. p. 1 · rule: above 0 · see Fig. 2",
        "–",
        "10.0 [10.0, 10.0]",
        "supported",
    ]
    assert first.a["href"] == "../chapters/tiny.html#line"


def test_the_front_page_follows_another_run(tiny, tmp_path):
    run_chapters(tiny, ["tiny"], {"seeds": "1"}, tmp_path / "run")
    page = article(render(Run.read(tiny, tmp_path / "run"), tmp_path / "site").parent / "book/index.html")
    assert "Of 2 claims, 0 hold" in words(page)
    assert "2 inconclusive. This run has other parameters: seeds = 1." in words(page)


def test_each_name_that_does_not_exist_fails_the_build(tiny, tmp_path):
    path = tiny.notebook("tiny")
    spoilt = path.read_text().replace("`score`", "`scoer`")
    path.write_text(spoilt.replace('"figures": {}', '"figures": {"z.clear": "lien"}'))
    with (tiny.root / "book/index.md").open("a") as page:
        page.write("\n{result}`tiny:socre` {claim-count}`suported`\n\n```{result-figure} lnie\nText.\n```\n")
    with pytest.raises(RenderFailed) as failure:
        render(Run.read(tiny), tmp_path / "site")
    for name in ("scoer", "lien", "socre", "suported", "lnie"):
        assert name in str(failure.value)
    assert not files(tmp_path / "site")


def test_every_page_that_quotes_a_changed_or_shipped_chapter_opens_by_saying_so(make_book, tmp_path):
    shortened = TINY.replace(
        "* seeds) for claim in claims]", "* seeds, full_run=False) for claim in claims[:1]]"
    )
    other = TINY.replace("line", "curve").replace("z.clear", "y.clear").replace("a.close", "b.close")
    book = make_book(tiny=TINY, other=other)
    run_chapters(book, book.chapters(), {}, book.chapter_folder)
    book.source("tiny").write_text(shortened)
    label = "<b>*a*</b> -- `{x}` \\(y\\)"
    run_chapters(book, ["tiny"], {"label": label}, tmp_path / "run")
    quotes = {
        "value": "{result}`tiny:score`",
        "count": "{claim-count}`supported`",
        "figure": "```{result-figure} line\nAgain.\n```",
        "board": "```{scoreboard}\n```",
        "glue": "{glue:text}`../chapters/tiny.ipynb::score:s`",
        "shipped": "{claim-count}`other supported` hold.",
        "plain": "Nothing.",
    }
    for name, quote in quotes.items():
        (book.root / f"book/{name}.md").write_text(f"# Title\n\n{quote}\n")
    with (book.root / "book/_toc.yml").open("a") as toc:
        toc.writelines(f"  - file: book/{name}\n" for name in quotes)
    site = render(Run.read(book, tmp_path / "run"), tmp_path / "site").parent

    def opening(page):
        return words(article(site / f"{page}.html").h1.find_next_sibling())

    changed = [f"book/{name}" for name in ("index", "value", "count", "figure", "board", "glue")]
    for page in [*changed, "chapters/tiny"]:
        assert f"tiny ran with label = {label!r}." in opening(page)
        assert "A dash (–) is" in opening(page)
    assert words(article(site / "chapters/tiny.html")).count("the prose describes the default run") == 1
    for page in ("book/index", "book/count", "book/shipped", "chapters/other"):
        assert opening(page).endswith("shipped results: other.")
    assert "ran with" not in opening("book/shipped")
    assert "2 hold." in words(article(site / "book/shipped.html"))
    assert opening("book/plain") == "Nothing."

    # One claim was withheld, and the other skipped.
    front = article(site / "book/index.html")
    assert "Of 4 claims, – hold, – fail and 0 are ours." in words(front)
    assert [[words(cell) for cell in row(["th", "td"])][1:] for row in front.select("table.tally tr")] == [
        ["Supported", "Inconclusive", "Contradicted", "Not judged"],
        ["–", "–", "–", "2"],
        ["2", "0", "0", "0"],
        ["–", "–", "–", "2"],
    ]
