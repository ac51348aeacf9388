"""The XMP sidecars that we write."""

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


def keywords_packet(keywords: Iterable[str]) -> bytes:
    """A sidecar's content. The keywords hold no control characters."""
    texts = (escape(re.sub("[\ufffe\uffff]", "", keyword)) for keyword in keywords)
    return _HEAD + "".join(f"     <rdf:li>{text}</rdf:li>\n" for text in texts).encode() + _TAIL


def is_ours(sidecar: Path) -> bool:
    """Whether we wrote a sidecar, and no other program has added to it since."""
    content = sidecar.read_bytes()
    return content.startswith(_HEAD) and content.endswith(_TAIL)
