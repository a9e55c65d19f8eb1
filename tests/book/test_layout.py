import pytest

from lib.book.layout import Book
from lib.errors import BadInput


def test_chapters_are_selected_by_name_or_file_in_the_books_order(make_book):
    book = make_book(zebra="", middle="", ant="")
    assert book.select([]) == ["zebra", "middle", "ant"]
    assert book.select(["ant", "chapters/zebra.py", "ant"]) == ["zebra", "ant"]
    with pytest.raises(BadInput, match="unknown chapter bee; the chapters are zebra, middle, ant"):
        book.select(["bee"])


def test_every_chapter_is_in_the_table_of_contents():
    book = Book()
    assert {path.stem for path in book.chapter_folder.glob("*.py")} == set(book.chapters())
