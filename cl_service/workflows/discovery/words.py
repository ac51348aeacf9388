"""The built-in list of everyday things and scenes."""

import functools
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from cl_service.arrays import Bools

FILE = Path(__file__).with_name("words.txt")


@dataclass(frozen=True)
class Words:
    names: list[str]
    categories: list[str]
    covers: Bools
    """(W, W): a picture of the column's word also shows the row's. Each word covers itself."""

    @property
    def prompts(self) -> list[str]:
        # A bare "black" or "white" would also be read as saying who is in the picture.
        return [
            f"a photo of a {name} item" if category == "colour" else f"a photo of {name}"
            for name, category in zip(self.names, self.categories, strict=True)
        ]


@functools.cache
def built_in() -> Words:
    """Read the file, whose first lines explain its format."""
    categories: dict[str, str] = {}
    pairs = []
    for line in FILE.read_text("utf-8").splitlines():
        if line.startswith("["):
            category = line.strip("[]")
        elif line and not line.startswith("#"):
            names = line.replace(":", ",").split(", ")
            categories = dict.fromkeys(names, category) | categories
            pairs += [(names[0], name) for name in names[1:] if ":" in line]
    number = {name: n for n, name in enumerate(sorted(categories))}
    covers = np.eye(len(number), dtype=bool)
    for broad, narrow in pairs:
        covers[covers[:, number[broad]]] |= covers[number[narrow]]
    return Words(list(number), [categories[name] for name in number], covers)
