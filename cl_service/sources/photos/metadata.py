"""Keywords, descriptions and dates that photo software keeps in an image or beside it."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime

from cl_service.sources.tables.chunks import storable

_CAMERA_BOILERPLATE = re.compile(
    r"(?i)(\w+ )*digital camera|sony dsc|default|dcim[\\/].*|(img|dsc\w?|pict?|dji)[_-]?\d+(\.\w+)?"
)


@dataclass
class Metadata:
    keywords: list[str] = field(default_factory=list)
    captions: list[str] = field(default_factory=list)
    taken_at: datetime | None = None


def merge(parts: Iterable[Metadata]) -> Metadata:
    """All keywords; the captions and the date of the first part that has them."""
    merged = Metadata()
    for part in parts:
        captions = (storable(caption).strip() for caption in part.captions)
        merged.keywords += map(storable, part.keywords)
        merged.captions = merged.captions or [
            text
            for text in dict.fromkeys(captions)
            if text and not _CAMERA_BOILERPLATE.fullmatch(text)
        ]
        merged.taken_at = merged.taken_at or part.taken_at
    return merged
