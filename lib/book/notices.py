"""The notice that opens a page whose results are not simply those of the default run."""

from collections.abc import Iterable

from docutils import nodes
from myst_nb.ext.glue.utils import PendingGlueReference
from sphinx.application import Sphinx
from sphinx.environment import BuildEnvironment

from lib.book.layout import CHAPTERS
from lib.book.notebooks import DASH
from lib.book.scoreboard import shipped_notice
from lib.book.staging import results

QUOTED = "cuebook_quoted"


def quote(env: BuildEnvironment, chapters: Iterable[str]) -> None:
    """Note that the page being read shows results of these chapters."""
    env.temp_data.setdefault(QUOTED, set()).update(chapters)


def add_notice(app: Sphinx, page: nodes.document) -> None:
    book, env = results(app.srcdir), app.env
    pages = [env.docname, *(reference.refdoc for reference in page.findall(PendingGlueReference))]
    quote(env, (name.removeprefix(f"{CHAPTERS}/") for name in pages))
    # The front page speaks for the whole book, and opens the PDF.
    quoted = book["values"] if env.docname == app.config.root_doc else env.temp_data[QUOTED]
    changed = {chapter: parameters for chapter, parameters in book["changed"].items() if chapter in quoted}
    filled_in = [chapter for chapter in book["filled_in"] if chapter in quoted]
    if not changed and not filled_in:
        return
    title = "This run has other parameters" if changed else "Shipped results"
    notice = nodes.admonition(
        "", nodes.title(text=title), classes=["run-notice", "warning" if changed else "note"]
    )
    for chapter, parameters in changed.items():
        # Only in a literal do the user's quotes, dashes and backslashes stay as they are.
        name, values = nodes.literal(text=chapter), nodes.literal(text=parameters)
        notice += nodes.paragraph("", "", name, nodes.Text(" ran with "), values, nodes.Text("."))
    if changed:
        text = (
            f"Numbers, figures and verdicts follow this run, but the prose describes the default run. {DASH}"
        )
        notice += nodes.paragraph(text=text)
    if filled_in:
        notice += nodes.paragraph(text=shipped_notice(filled_in))
    if heading := page.next_node(nodes.title):
        heading.parent.insert(heading.parent.index(heading) + 1, notice)
    else:
        page.insert(0, notice)
