"""Where the cache lives, writing that never leaves half a file, and CSVs that others read as they are."""

import errno
import os
import re
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path

from platformdirs import user_cache_path
lazy import pandas as pd

from lib.errors import BadInput

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
# What R or pandas would read as a missing value, quoted or not.
_MISSING = re.compile(r"NA|N/A|n/a|<NA>|NULL|null|None|-?(NaN|nan)|#N/A|#N/A N/A|#NA|-?1\.#(IND|QNAN)")
# What a spreadsheet would run as a formula, and PsychoPy as Python.
_CODE = re.compile(r"[=@].*|[+-](?![0-9.]+$).*|\[.*\]", re.DOTALL)
# What R, pandas, PsychoPy or a spreadsheet would read as a truth value, a number, a date or a time.
_MONTH = (
    "(jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|sep(t|tember)?|oct(ober)?"
    "|nov(ember)?|dec(ember)?)"
)
_VALUE = re.compile(
    r"(?-i:[TF])|true|false|(inf|infinity|nan)i?|0x[\da-f.]*(p[+-]?\d*)?i?"
    rf"|(?=.*\d)\+?([-\d\s.,:/%$€£()_]|{_MONTH})+([ed][+-]?\d*|[ap]m|t[\d:.]+z?)?([-+\d.e]*i)?",
    re.IGNORECASE,
)
_WHOLE = re.compile(r"0|-?[1-9][0-9]{0,8}")  # read as a number too, but one that is spelled the same


def cache_folder() -> Path:
    """`CUEBOOK_CACHE`, or the user's cache folder."""
    return Path(os.environ.get("CUEBOOK_CACHE") or user_cache_path("cuebook")).expanduser().absolute()


def check_writable(path: Path) -> None:
    """Refuse a file that could not be written, before the work that would fill it."""
    if path.exists() and not path.is_file():
        raise BadInput(f"cannot write {path}: it is not a regular file")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=path.parent).close()
    except OSError as error:
        raise BadInput(f"cannot write {path}: {error.strerror}") from error


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a path to write, which takes the place of `path` only if the block finishes."""
    with replacing_together(path) as drafts:
        yield drafts[path]


@contextmanager
def replacing_together(*paths: Path | None) -> Iterator[dict[Path | None, Path]]:
    """Yield a draft for each path that is not None. If the block finishes, all take their places, or none."""
    with ExitStack() as stack:
        drafts = {}
        for path in filter(None, paths):
            path.parent.mkdir(parents=True, exist_ok=True)
            folder = stack.enter_context(tempfile.TemporaryDirectory(dir=path.parent, prefix=".partial-"))
            drafts[path] = Path(folder, path.name)
        try:
            yield dict(drafts.items())
        except OSError as error:
            # A failed write names no file, or only the draft.
            named = [str(path) for path, draft in drafts.items() if error.filename in (None, str(draft))]
            if error.errno in _NO_ROOM and named:
                error.filename = " or ".join(named)
            raise
        move_together(drafts)


def move_together(drafts: Mapping[Path, Path]) -> None:
    """Move each draft to its path, and undo that if any move fails or is interrupted.

    Several old files first move aside, so that not even a kill leaves a new file beside an old one.
    """
    existing = [path for path in drafts if len(drafts) > 1 and (path.is_file() or path.is_symlink())]
    aside = {path: Path(tempfile.mkdtemp(dir=drafts[path].parent), path.name) for path in existing}
    begun = []
    try:
        for path, old in aside.items():
            path.replace(old)
        for path, draft in drafts.items():
            begun.append(path)
            draft.replace(path)
    except BaseException:
        if len(drafts) > 1:
            for path in begun:
                if not drafts[path].exists():
                    path.unlink(missing_ok=True)
            for path, old in aside.items():
                if os.path.lexists(old):
                    old.replace(path)
        raise


def csv_text(text: str, whole_numbers: bool = True) -> str:
    """The text, after an apostrophe if a program would take it for code, a value or a missing one.

    Text that begins with an apostrophe gets another, so dropping the first always gives it back.
    With `whole_numbers`, such as 7 are left as they are.
    """
    if whole_numbers and _WHOLE.fullmatch(text):
        return text
    misread = any(kind.fullmatch(text.strip()) for kind in (_MISSING, _CODE, _VALUE)) or text.startswith("'")
    return f"'{text}" if misread else text


def without_formulas(table: pd.DataFrame) -> pd.DataFrame:
    """The cells as every CSV of ours holds them: text through `csv_text`, and truth as TRUE or FALSE."""

    def spell(value: object, whole_numbers: bool = True) -> object:
        if isinstance(value, bool):
            return "TRUE" if value else "FALSE"  # R takes True for text
        return csv_text(value, whole_numbers) if isinstance(value, str) else value

    def spell_column(column: pd.Series) -> pd.Series:
        if column.dtype.kind == "b" or isinstance(column.dtype, pd.CategoricalDtype):
            # Names are all numbers or all text, whichever of them a table happens to hold.
            names = column.astype("category").cat
            numbered = all(_WHOLE.fullmatch(str(name)) for name in names.categories)
            return names.rename_categories(lambda name: spell(name, numbered))
        return pd.Series([*map(spell, column)], column.index, object)

    spelled = table.copy(deep=False)
    for name in table.columns[[kind.kind in "bO" for kind in table.dtypes]]:
        spelled[name] = spell_column(table[name])
    return spelled


def written_as_csv(
    chunks: Iterable[pd.DataFrame],
    path: Path | None,
    part: Callable[[pd.DataFrame], pd.DataFrame] = lambda chunk: chunk,
) -> Iterator[pd.DataFrame]:
    """Pass on a table's chunks, and write that `part` of each to any `path`. The file appears at the end."""
    if path is None:
        yield from chunks
        return
    with replacing(path) as draft, draft.open("w", newline="", encoding="utf-8") as file:
        for number, chunk in enumerate(chunks):
            without_formulas(part(chunk)).to_csv(file, header=number == 0, index=False)
            yield chunk
