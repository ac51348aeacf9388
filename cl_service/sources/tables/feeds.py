"""Product feeds in XML: the items of RSS, or the entries of Atom."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from defusedxml import ElementTree

from cl_service.errors import UserError
from cl_service.sources.tables.chunks import Table
from cl_service.sources.tables.json_records import records_table


def open_feed(path: Path) -> Table:
    return records_table(lambda: enumerate(_items(path), 1), "item {}")


def _items(path: Path) -> Iterator[dict[str, Any]]:
    found = False
    try:
        for _, element in ElementTree.iterparse(path):
            if _name(element.tag) in ("item", "entry"):
                members = defaultdict(list)
                # Google's own id and title come first, before those of the feed's format.
                for child in sorted(element, key=lambda child: "base.google" not in child.tag):
                    if text := " ".join("".join(child.itertext()).split()):
                        members[_name(child.tag)].append(text)
                yield {
                    name: texts if len(texts) > 1 and name not in ("id", "title") else texts[0]
                    for name, texts in members.items()
                }
                element.clear()
                found = True
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise UserError(f"{path.name} is not valid XML ({error}).") from error
    if not found:
        raise UserError(
            f"{path.name} is no product feed, and other XML is not supported.",
            "Save the table as CSV or JSON.",
        )


def _name(tag: str) -> str:
    return tag.rpartition("}")[2]
