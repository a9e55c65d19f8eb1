"""A Sphinx extension with which any page shows the chapters' results: values, counts, figures and claims."""

from html import escape
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import Any

from docutils import nodes
from docutils.statemachine import StringList
from sphinx.addnodes import download_reference
from sphinx.application import Sphinx
from sphinx.directives.patches import Figure
from sphinx.util import logging
from sphinx.util.docutils import SphinxDirective, SphinxRole

from lib.book.layout import CHAPTERS, Book
from lib.book.notices import add_notice, quote
from lib.book.scoreboard import NOT_JUDGED, count_verdict, tally
from lib.book.source import ARCHIVE, write_archive
from lib.book.staging import FIGURES, results
from lib.outputs import CLAIM_COLUMNS, MISSING

ORIGINS = ("paper", "ours")
VERDICTS = ("supported", "inconclusive", "contradicted")

logger = logging.getLogger(__name__)
RoleOutput = tuple[list[nodes.Node], list[nodes.system_message]]


class Result(SphinxRole):
    """{result}`CHAPTER:NAME` is the text that the chapter glued under that name."""

    def run(self) -> RoleOutput:
        chapter, _, name = self.text.partition(":")
        quote(self.env, [chapter])
        text = results(self.env.srcdir)["values"].get(chapter, {}).get(name)
        if text is None:
            logger.warning(f"no result {self.text!r}: write CHAPTER:NAME", location=self.get_location())
        return [nodes.Text(MISSING if text is None else text)], []


class ClaimCount(SphinxRole):
    """{claim-count}`WORDS` counts the claims that match every word: origin, verdict, chapter or all."""

    def run(self) -> RoleOutput:
        book, words = results(self.env.srcdir), set(self.text.split()) - {"all"}
        if unknown := words.difference(ORIGINS, VERDICTS, book["values"]):
            message = (
                f"cannot count {', '.join(sorted(unknown))}: name an origin, a verdict, a chapter or all"
            )
            logger.warning(message, location=self.get_location())
        verdicts = words.intersection(VERDICTS)
        if len(verdicts) > 1:
            logger.warning(f"no claim is {' and '.join(sorted(verdicts))}", location=self.get_location())
        claims = [each for each in book["claims"] if words - verdicts <= {each["origin"], each["chapter"]}]
        quote(self.env, (each["chapter"] for each in claims))
        return [nodes.Text(count_verdict(claims, verdicts.pop()) if verdicts else str(len(claims)))], []


class Code(SphinxRole):
    """{source}`TEXT` links to the repository, or else offers the source for download."""

    def run(self) -> RoleOutput:
        book, archive = results(self.env.srcdir), Path(self.env.srcdir, ARCHIVE)
        if url := book["repository"]:
            return [
                nodes.Text(f"{self.text} at "),
                nodes.reference(text=url.removeprefix("https://"), refuri=url),
            ], []
        if not archive.exists():
            write_archive(Book(Path(book["root"])), archive)
        link = download_reference(reftarget=f"/{ARCHIVE}", refdoc=self.env.docname)
        link += nodes.inline(text=f"{ARCHIVE} ({archive.stat().st_size / 1e6:.0f} MB)")
        return [nodes.Text(f"{self.text} in "), link], []


class ResultFigure(Figure, SphinxDirective):
    """A picture from `show_figure`, with the directive's content as its caption and its table to download."""

    arguments: list[str]
    content: StringList

    def run(self) -> list[nodes.Node]:
        self.assert_has_content()
        (name,) = self.arguments
        figure = results(self.env.srcdir)["figures"].get(name)
        if figure is None:
            logger.warning(f"no chapter shows a figure {name!r}", location=self.get_location())
            return []
        quote(self.env, [figure["chapter"]])
        links = [f"{{download}}`Download the data (CSV) </{FIGURES}/{name}.csv>`"] * figure["has_table"]
        if self.options.get("name") != name:
            links.append(f"Also shown as {{numref}}`{name}`")
        self.arguments = [f"/{FIGURES}/{name}.png"]
        self.options |= {"alt": figure["alt"], "width": f"{figure['width']}px"}
        self.content = StringList([*self.content, "", " · ".join(links)], self.get_source_info()[0])
        return super().run()


class Scoreboard(SphinxDirective):
    """Every claim of the book, in a table for each chapter, after a count of each chapter's verdicts."""

    def run(self) -> list[nodes.Node]:
        book = results(self.env.srcdir)
        claims = book["claims"]
        chapters = {chapter: list(group) for chapter, group in groupby(claims, itemgetter("chapter"))}
        board = nodes.container(classes=["scoreboard"])
        quote(self.env, chapters)
        verdicts = [*VERDICTS, *{NOT_JUDGED}.intersection(claim["verdict"] for claim in claims)]
        counts = [_counts(self._chapter_link(each), group, verdicts) for each, group in chapters.items()]
        counts.append(_counts([nodes.strong(text="All")], claims, verdicts))
        board += _table("tally", ("Chapter", *map(str.capitalize, verdicts)), counts)
        board += _filters({"Verdict": verdicts, "Whose claim": list(dict.fromkeys(map(_whose, claims)))})
        for chapter, group in chapters.items():
            board += (part := nodes.container(classes=["scoreboard-chapter"]))
            part += nodes.rubric("", "", *self._chapter_link(chapter))
            summary = nodes.paragraph(text=f"{tally(group)}.")
            if parameters := book["changed"].get(chapter):
                summary += nodes.Text(" This run has other parameters: ")
                summary += [nodes.literal(text=parameters), nodes.Text(".")]
            if chapter in book["filled_in"]:
                summary += nodes.Text(" This is the shipped chapter, not part of this run.")
            part += summary
            part += _table("claims", CLAIM_COLUMNS, [self._row(claim) for claim in group])
        return [board]

    def _chapter_link(self, chapter: str) -> list[nodes.Node]:
        return self.parse_inline(f"{{doc}}`/{CHAPTERS}/{chapter}`")[0]

    def _row(self, claim: dict[str, Any]) -> nodes.row:
        book = results(self.env.srcdir)
        note = nodes.inline(classes=["claim-note"])
        note += nodes.inline(
            text=claim["source"] if claim["origin"] == "paper" else "Our claim",
            classes=[f"origin-{claim['origin']}"],
        )
        note += nodes.Text(f" · rule: {claim['rule']}")
        if claim["figure"] in book["figures"]:
            note += [nodes.Text(" · see "), *self.parse_inline(f"{{numref}}`{claim['figure']}`")[0]]
        estimate = book["values"][claim["chapter"]].get(f"{claim['id']}.ours", MISSING)
        ours, _, interval = estimate.partition(" ")
        digits = 1 if ours == MISSING else len(ours.partition(".")[2])
        published = (
            MISSING if claim["published"] is None else f"{claim['published']:.{digits}f}".replace("-", "−")
        )
        interval = f"{interval} {claim.get('unit', '')}".strip()
        cells = [
            _cell(nodes.Text(f"{claim['statement']} "), note),
            _cell(nodes.Text(published)),
            _cell(nodes.Text(f"{ours} "), nodes.inline(text=interval, classes=["claim-note"])),
            _cell(nodes.Text(claim["verdict"]), classes=[claim["verdict"].replace(" ", "_")]),
        ]
        return nodes.row("", *cells, classes=[_class(claim["verdict"]), _class(_whose(claim))])


def _whose(claim: dict[str, Any]) -> str:
    """A source names its paper before the first comma."""
    return claim["source"].partition(",")[0] if claim["origin"] == "paper" else "Ours"


def _class(choice: str) -> str:
    return nodes.make_id(f"is-{choice}")


def _filters(menus: dict[str, list[str]]) -> nodes.raw:
    """`book.js` makes them work."""
    html = ""
    for label, choices in menus.items():
        options = "".join(f'<option value="{_class(each)}">{escape(each)}</option>' for each in choices)
        html += f'<label>{label} <select><option value="">any</option>{options}</select></label>'
    return nodes.raw("", f'<div class="scoreboard-filters">{html}<output></output></div>', format="html")


def _counts(label: list[nodes.Node], claims: list[dict[str, Any]], verdicts: list[str]) -> nodes.row:
    return nodes.row(
        "", _cell(*label), *(_cell(nodes.Text(count_verdict(claims, each))) for each in verdicts)
    )


def _cell(*content: nodes.Node, **attributes: Any) -> nodes.entry:
    return nodes.entry("", nodes.paragraph("", "", *content), **attributes)


def _table(kind: str, titles: tuple[str, ...], rows: list[nodes.row]) -> nodes.table:
    head = nodes.thead("", nodes.row("", *(_cell(nodes.Text(title)) for title in titles)))
    body = nodes.tbody("", *rows)
    columns = (nodes.colspec(colwidth=1) for _ in titles)
    group = nodes.tgroup("", *columns, head, body, cols=len(titles))
    return nodes.table("", group, classes=[kind, "colwidths-auto"])


def check_claims(app: Sphinx) -> None:
    """Warn of a claim whose figure does not exist, whether or not a page has the scoreboard."""
    book = results(app.srcdir)
    for claim in book["claims"]:
        if claim["figure"] and claim["figure"] not in book["figures"]:
            logger.warning("{chapter}: claim {id} names {figure!r}, which is no figure".format(**claim))


def drop_thebe(app: Sphinx, page: str, template: str, context: dict[str, Any], *_: object) -> None:
    """These scripts serve live kernels, which we lack, and one is added twice, which is an error."""
    scripts = context["script_files"]
    scripts[:] = [each for each in scripts if "thebe" not in f"{each.filename}{each.attributes}"]


def setup(app: Sphinx) -> dict[str, Any]:
    app.add_role("result", Result())
    app.add_role("claim-count", ClaimCount())
    app.add_role("source", Code())
    app.add_directive("result-figure", ResultFigure)
    app.add_directive("scoreboard", Scoreboard)
    app.connect("env-before-read-docs", lambda app, env, pages: check_claims(app))
    app.connect("doctree-read", add_notice)
    app.connect("html-page-context", drop_thebe)
    return {"parallel_read_safe": True}
