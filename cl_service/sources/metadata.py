"""Keywords, descriptions and dates that photo software keeps in an image or beside it."""

import re
import warnings
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element

import pillow_heif
from defusedxml import ElementTree
from PIL import ExifTags, Image, IptcImagePlugin

from cl_service.sources.chunks import storable
from cl_service.sources.dates import parse_time
from cl_service.sources.text_files import decode

pillow_heif.register_heif_opener()

_DC = "{http://purl.org/dc/elements/1.1/}"
_LI = "{http://www.w3.org/1999/02/22-rdf-syntax-ns#}li"
_LANGUAGE = "{http://www.w3.org/XML/1998/namespace}lang"
# Keyword lists, with what parts the levels of a hierarchy.
_XMP_KEYWORDS = {
    "{http://ns.adobe.com/lightroom/1.0/}hierarchicalSubject": "|",
    "{http://www.digikam.org/ns/1.0/}TagsList": "/",
    "{http://ns.microsoft.com/photo/1.0/}LastKeywordXMP": "/",
    _DC + "subject": "|",
}
_XMP_DATES = (
    "{http://ns.adobe.com/exif/1.0/}DateTimeOriginal",
    "{http://ns.adobe.com/photoshop/1.0/}DateCreated",
    "{http://ns.adobe.com/xap/1.0/}CreateDate",
)
_IPTC_TITLE, _IPTC_KEYWORDS, _IPTC_CAPTION = (2, 5), (2, 25), (2, 120)
_IPTC_DATE, _IPTC_TIME = (2, 55), (2, 60)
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


def read_embedded(path: Path) -> Metadata:
    """Read an image's headers, never its pixels. What is damaged is passed over.

    Whether the picture itself can be read is found out, and reported, when it is embedded.
    """
    parts = []
    # Pillow raises errors of many kinds on damaged files, and warns of large ones.
    with suppress(Exception), warnings.catch_warnings(action="ignore"), Image.open(path) as image:
        for read in (_embedded_xmp, _iptc, _exif):
            with suppress(Exception):
                parts.append(read(image))
    merged = merge(parts)
    # The camera's own date has the time of day, which IPTC often lacks.
    merged.taken_at = merge(reversed(parts)).taken_at
    return merged


def read_xmp(packet: bytes) -> Metadata:
    """Raises `ElementTree.ParseError` or `ValueError` unless the packet is plain XML."""
    root = ElementTree.fromstring(packet.strip(b"\0 \t\r\n") if b"<x" in packet else packet)
    keywords = [
        level
        for name, parting in _XMP_KEYWORDS.items()
        for keyword in _values(root, name)
        for level in keyword.split(parting)
    ]
    captions = [text for name in ("title", "description") for text in _values(root, _DC + name)[:1]]
    dates = (parse_time(text) for name in _XMP_DATES for text in _values(root, name))
    return Metadata(keywords, captions, next(filter(None, dates), None))


def _values(root: Element, name: str) -> list[str]:
    """A property's values, be it an attribute, a text or a list; default language first."""
    values = [element.attrib[name] for element in root.iter() if name in element.attrib]
    for element in root.iter(name):
        members = sorted(element.iter(_LI), key=lambda li: li.get(_LANGUAGE) != "x-default")
        values += [member.text or "" for member in members or [element]]
    return values


def _embedded_xmp(image: Image.Image) -> Metadata:
    packet = image.info.get("xmp")
    return read_xmp(packet) if packet else Metadata()


def _iptc(image: Any) -> Metadata:
    records = IptcImagePlugin.getiptcinfo(image) or {}

    def texts(record: tuple[int, int]) -> list[str]:
        found = records.get(record) or []
        return [decode(value) for value in (found if isinstance(found, list) else [found]) if value]

    return Metadata(
        [keyword for text in texts(_IPTC_KEYWORDS) for keyword in re.split("[;,]", text)],
        texts(_IPTC_TITLE) + texts(_IPTC_CAPTION),
        parse_time("T".join(texts(_IPTC_DATE) + texts(_IPTC_TIME))),
    )


def _exif(image: Image.Image) -> Metadata:
    # PNG's own getexif decodes the pixels to look for EXIF behind them.
    exif = Image.Image.getexif(image)
    details = exif.get_ifd(ExifTags.IFD.Exif)

    def windows_text(tag: int) -> str:
        return bytes(exif.get(tag, b"")).decode("utf-16-le", errors="replace")

    # Pillow takes EXIF text for Latin-1, though most software writes UTF-8.
    description = decode(exif.get(ExifTags.Base.ImageDescription, "").encode("latin-1"))
    return Metadata(
        windows_text(ExifTags.Base.XPKeywords).split(";"),
        [windows_text(ExifTags.Base.XPTitle), description, windows_text(ExifTags.Base.XPComment)],
        parse_time(
            details.get(ExifTags.Base.DateTimeOriginal)
            or details.get(ExifTags.Base.DateTimeDigitized)
        ),
    )
