"""The XMP sidecars that we write. Each has a checksum, by which we know that nobody edited it."""

import hashlib
import re
from collections.abc import Iterable
from pathlib import Path
from xml.sax.saxutils import escape

_HEAD = b"""\
<?xml version="1.0" encoding="UTF-8"?>
<x:xmpmeta xmlns:x="adobe:ns:meta/" x:xmptk="ConceptLearner">
 <rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
  <rdf:Description rdf:about="" xmlns:dc="http://purl.org/dc/elements/1.1/">
   <dc:subject>
    <rdf:Bag>
"""
_TAIL = b"""\
    </rdf:Bag>
   </dc:subject>
  </rdf:Description>
 </rdf:RDF>
</x:xmpmeta>
"""


def keywords_packet(keywords: Iterable[str], subject: str) -> bytes:
    """A sidecar's content. `subject` identifies its picture; the keywords hold no controls."""
    texts = (escape(re.sub("[\ufffe\uffff]", "", keyword)) for keyword in keywords)
    packet = _HEAD + "".join(f"     <rdf:li>{text}</rdf:li>\n" for text in texts).encode() + _TAIL
    return packet + _checksum(packet, subject)


def is_ours(sidecar: Path, subject: str) -> bool:
    """Whether a sidecar is byte for byte one that we wrote for this subject."""
    packet, tail, checksum = sidecar.read_bytes().rpartition(_TAIL)
    return checksum == _checksum(packet + tail, subject)


def _checksum(packet: bytes, subject: str) -> bytes:
    digest = hashlib.sha256(subject.encode(errors="surrogateescape") + packet).hexdigest()
    return f"<!-- checksum {digest[:32]} -->\n".encode()
