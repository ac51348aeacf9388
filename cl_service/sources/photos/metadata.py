"""Keywords, descriptions and dates that photo software keeps in an image or beside it."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime

from cl_service.sources.tables.chunks import storable

# What cameras, phones and programs write where nobody gave a description.
_BOILERPLATE = re.compile(
    r"""(\w+\ )*digital\ (still\ )?camera | sony\ dsc | samsung(\ camera\ pictures|\ csc)?
    | <[^<>]*(samsung|digimax|kenox|vluu)[^<>]*> | exif_jpeg_\w+ | lead\ technologies.*
    | (created|processed)\ with\ (the\ )?(gimp|vsco|snapseed).* | maker:\w+,date:.*
    | default | untitled | my\ beautiful\ picture | dcim[\\/].*
    | cof | dav | sdr | mde | ptr | fbt | btr | r?hdr | oznor\w* | nor | edf
    | _?(img|dsc\w?|pict?|dji|gopr|pxl|p(?=\d{7}))[_-]?\d[\d_-]*(\.\w+)?""",
    re.IGNORECASE | re.VERBOSE,
)


@dataclass
class Metadata:
    keywords: list[str] = field(default_factory=list)
    captions: list[str] = field(default_factory=list)
    taken_at: datetime | None = None
    created_at: datetime | None = None
    """When the file was made or scanned, which may be long after the shot."""


def merge(parts: Iterable[Metadata]) -> Metadata:
    """All keywords, the first captions and date that a part has, and the earliest creation."""
    merged = Metadata()
    for part in parts:
        captions = (storable(caption).strip() for caption in part.captions)
        merged.keywords += map(storable, part.keywords)
        merged.captions = merged.captions or [
            text for text in dict.fromkeys(captions) if text and not _BOILERPLATE.fullmatch(text)
        ]
        merged.taken_at = merged.taken_at or part.taken_at
        merged.created_at = min(filter(None, [merged.created_at, part.created_at]), default=None)
    return merged
