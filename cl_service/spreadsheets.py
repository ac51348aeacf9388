"""Text in CSV files that a spreadsheet will open."""

import re

# What a spreadsheet would take for the start of a formula. A signed number is harmless.
_FORMULA = re.compile(r"(?![+-]?\d+(\.\d+)?\Z)(\s*[=+\-@]|[\t\r])")


def defused(text: str) -> str:
    """The text, behind an apostrophe if it would otherwise run as a formula."""
    return f"'{text}" if _FORMULA.match(text) else text
