"""Text files of any encoding, read line by line in bounded memory."""

import io
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import chardet

from cl_service.errors import UserError
from cl_service.sources import limits

# What Windows, Excel and Unix tools write. Rarer ones would only win on short files by chance.
_USUAL_ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1252", "cp1250", "cp1251", "cp1253", "cp1254", "cp1255", "cp1256", "mac-roman"),
    *("cp932", "cp949", "gb18030", "big5"),
)
_DETECTED_BYTES = 1 << 24
_BLOCK_CHARACTERS = 1 << 20


def find_encoding(path: Path, named: str | None = None) -> str:
    if named:
        try:
            "".encode(named)
        except LookupError:
            raise UserError(f"The encoding {named} is unknown.", "Try utf-8 or cp1252.") from None
        return named
    with path.open("rb") as file:
        return _detect(file.read(_DETECTED_BYTES), _USUAL_ENCODINGS)


def decode(raw: bytes) -> str:
    """A few words from a photo's metadata or sidecar: too few to tell the rarer encodings apart."""
    return raw.decode(_detect(raw, ("utf-8", "utf-8-sig", "utf-16", "cp1252")), errors="replace")


def _detect(raw: bytes, encodings: tuple[str, ...]) -> str:
    found = chardet.detect(raw, max_bytes=_DETECTED_BYTES, include_encodings=encodings)["encoding"]
    return found if found and found != "ascii" else "utf-8"


def line_blocks(path: Path, encoding: str) -> Iterator[list[str]]:
    """The lines with their ends, in blocks. One past the limit is cut, but is still past it.

    Bytes that the encoding does not allow come as lone surrogates: see `line_fault`.
    """
    with path.open(encoding=encoding, errors="surrogateescape", newline="") as file:
        rest_of_line = partial(file.readline, limits.ROW_CHARACTERS + 1)
        mark = "\ufeff"
        while text := file.read(_BLOCK_CHARACTERS):
            tail = piece = rest_of_line()
            while piece and piece[-1] not in "\r\n":
                piece = rest_of_line()
            # Ctrl-Z ends files from DOS tools.
            yield io.StringIO(
                (text + tail).removeprefix(mark).rstrip("\x1a"), newline=""
            ).readlines()
            mark = ""


def line_fault(line: str) -> str | None:
    """Why a line cannot be read, if it cannot."""
    if len(line) > limits.ROW_CHARACTERS:
        return f"the row is longer than {limits.ROW_CHARACTERS:,} characters"
    try:
        line.encode()
    except UnicodeEncodeError:
        return "the row is not in the encoding of the rest; name the right one with --encoding"
    return None
