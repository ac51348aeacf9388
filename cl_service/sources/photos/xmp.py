"""Reading XMP, the format of sidecars and of most embedded keywords."""

from datetime import datetime
from xml.etree.ElementTree import Element

from defusedxml import ElementTree

from cl_service.sources.photos.metadata import Metadata
from cl_service.sources.tables.dates import parse_time

_DC = "{http://purl.org/dc/elements/1.1/}"
_RDF = "{http://www.w3.org/1999/02/22-rdf-syntax-ns#}"
_LANGUAGE = "{http://www.w3.org/XML/1998/namespace}lang"
# Keyword lists, with the separator between the levels of a hierarchy.
_XMP_KEYWORDS = {
    "{http://ns.adobe.com/lightroom/1.0/}hierarchicalSubject": "|",
    "{http://www.digikam.org/ns/1.0/}TagsList": "/",
    "{http://ns.microsoft.com/photo/1.0/}LastKeywordXMP": "/",
    _DC + "subject": "|",
}
# Programs keep their own records under these top keywords.
_BOOKKEEPING = ("darktable", "_digikam_internal_tags_")
_TAKEN = (
    "{http://ns.adobe.com/exif/1.0/}DateTimeOriginal",
    "{http://ns.adobe.com/photoshop/1.0/}DateCreated",
)
_CREATED = ("{http://ns.adobe.com/xap/1.0/}CreateDate",)


def read_xmp(packet: bytes) -> Metadata:
    """Raises `ElementTree.ParseError` or `ValueError` unless the packet is plain XML."""
    root = ElementTree.fromstring(packet.strip(b"\0 \t\r\n") if b"<x" in packet else packet)
    # Descriptions further down, as in `xmpMM:Pantry`, are of other images.
    own = list(next(root.iter(_RDF + "RDF"), ()))
    paths = [
        keyword.split(separator)
        for name, separator in _XMP_KEYWORDS.items()
        for keyword in _values(own, name)
    ]
    records = [path for path in paths if path[0].lower() in _BOOKKEEPING]
    # The flat list repeats each level of the hierarchies.
    paths = [path for path in paths if path not in records]
    repeated = {level for path in records for level in path}
    keywords = [level for path in paths for level in path if path[1:] or level not in repeated]
    captions = [text for name in ("title", "description") for text in _values(own, _DC + name)[:1]]
    return Metadata(keywords, captions, _time(own, _TAKEN), _time(own, _CREATED))


def _time(descriptions: list[Element], names: tuple[str, ...]) -> datetime | None:
    times = (parse_time(text) for name in names for text in _values(descriptions, name))
    return next(filter(None, times), None)


def _values(descriptions: list[Element], name: str) -> list[str]:
    """A property's values, be it an attribute, a text or a list; default language first."""
    values = [each.attrib[name] for each in descriptions if name in each.attrib]
    for element in (element for each in descriptions for element in each.findall(name)):
        members = sorted(element.iter(_RDF + "li"), key=lambda li: li.get(_LANGUAGE) != "x-default")
        values += [member.text or "" for member in members or [element]]
    return values
