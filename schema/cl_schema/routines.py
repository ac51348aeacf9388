"""The views and functions: files under `sql/` that are replaced in place whenever one changes.

Nothing is ever dropped, so users' own views on top of ours survive an upgrade. The files run with
a search path of `pg_catalog` and pgvector's schema. Views and SQL-bodied functions bind their
names then, and PL/pgSQL functions keep that path, so none depends on the caller's.
"""

import hashlib
import sys
from pathlib import Path
from string import Template

from cl_schema import MAX_DETECTORS
from cl_schema.addresses import SECRETS, without_secrets_sql

# A folder's files use only what earlier folders define.
_FOLDERS = ("internal", "views", "functions")


def digest() -> str:
    """Changes whenever a definition does."""
    texts = [repr(SECRETS).encode(), *(path.read_bytes() for path in _files())]
    return hashlib.sha256(b"".join(texts)).hexdigest()


def definitions() -> list[str]:
    """The SQL of every file, in the order to run it."""
    capitals, small_letters = _case_pairs()
    responses = [f"biases[{n}] - (embedding <#> weights[{n}])" for n in range(1, MAX_DETECTORS + 1)]
    return [
        _Definition(path.read_text(encoding="utf-8")).substitute(
            capitals=capitals,
            small_letters=small_letters,
            path_without_secrets=without_secrets_sql("path"),
            four_responses=", ".join(responses[:4]),
            responses=", ".join(responses),
        )
        for path in _files()
    ]


class _Definition(Template):
    delimiter = "@@"


def _files() -> list[Path]:
    root = Path(__file__).with_name("sql")
    return [path for folder in _FOLDERS for path in sorted((root / folder).glob("*.sql"))]


def _case_pairs() -> tuple[str, str]:
    """The letters beyond ASCII that have a one-letter lower case, and those lower cases."""
    letters = map(chr, range(128, sys.maxunicode + 1))
    pairs = {c: c.lower() for c in letters if c != c.lower() and len(c.lower()) == 1}
    pairs["ς"] = "σ"
    pairs["İ"] = "i"
    return "".join(pairs), "".join(pairs.values())
