"""Reading XMP, the format of sidecars and of most embedded keywords."""

from xml.etree.ElementTree import Element

from defusedxml import ElementTree

from cl_service.sources.photos.metadata import Metadata
from cl_service.sources.tables.dates import parse_time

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
