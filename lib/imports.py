"""Which of our source files a module depends on, for caches that must notice a change of code."""

import ast
import sys
from functools import cache
from pathlib import Path


@cache
def source_files(module: str) -> frozenset[Path]:
    """The file of an imported module and, in `lib`, every file that it imports directly or through others."""
    file = getattr(sys.modules.get(module), "__file__", None)
    if file is None or not Path(file).is_relative_to(Path(__file__).parent):
        return frozenset()
    imports = (node for node in ast.parse(Path(file).read_bytes()).body if isinstance(node, ast.ImportFrom))
    names = {f"{node.module}{end}" for node in imports for end in ("", *(f".{n.name}" for n in node.names))}
    return frozenset([Path(file)]).union(*map(source_files, names - {module}))
