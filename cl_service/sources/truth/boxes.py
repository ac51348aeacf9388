"""Boxes that people drew, from Pascal VOC XML, COCO JSON or a table."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from defusedxml import ElementTree

from cl_service.errors import UserError
from cl_service.sources.tables.formats import open_table
from cl_service.sources.tables.grid import plain_name

_IMAGE_COLUMNS = ("key", "image", "file", "filename", "path", "sku", "id")
_CLASS_COLUMNS = ("class", "concept", "label", "category", "name")
_VOC_CORNERS = ("xmin", "ymin", "xmax", "ymax")
_CORNER_COLUMNS = tuple(zip(("x1", "y1", "x2", "y2"), _VOC_CORNERS, strict=True))
_EXPECTED = {*_IMAGE_COLUMNS, *_CLASS_COLUMNS, *sum(_CORNER_COLUMNS, ())}


@dataclass(frozen=True)
class TrueBox:
    name: str
    corners: tuple[float, ...]
    """x1, y1, x2, y2 in pixels from the top left corner."""
    difficult: bool = False
    crowd: bool = False

    def __post_init__(self) -> None:
        x1, y1, x2, y2 = self.corners
        if not (self.name and x1 <= x2 and y1 <= y2):
            raise ValueError(f"a box needs a class, x1 ≤ x2 and y1 ≤ y2, unlike {self.corners}")


# By what each image goes by, the most telling first. An image may have no box.
Annotations = dict[tuple[str, ...], list[TrueBox]]


def holds_boxes(path: Path) -> bool:
    """Whether this truth gives boxes, rather than labels of whole images."""
    if path.is_dir() or path.suffix.lower() == ".xml":
        return bool(_voc_files(path))
    if path.suffix.lower() == ".json":
        return path.is_file() and b'"bbox"' in path.read_bytes()
    columns = set(map(plain_name, open_table(path, expected=_EXPECTED).columns))
    return all(columns.intersection(names) for names in _CORNER_COLUMNS)


def read_boxes(path: Path) -> Annotations:
    """A VOC file or a folder of them, a COCO file, or a table with a row for each box."""
    file = path
    try:
        if path.suffix.lower() == ".json":
            return _read_coco(json.loads(path.read_bytes()))
        if not path.is_dir() and path.suffix.lower() != ".xml":
            return _read_table(path)
        annotations: Annotations = {}
        for file in _voc_files(path):
            annotations |= _read_voc(file)
        return annotations
    except OSError as error:
        raise UserError(f"Cannot read {file}: {error.strerror}.", "Check the path.") from error
    except (KeyError, TypeError, ValueError, SyntaxError) as error:
        reason = f"{error} is missing" if isinstance(error, KeyError) else error
        raise UserError(f"{file} cannot be read as boxes: {reason}.") from error


def _voc_files(path: Path) -> list[Path]:
    files = sorted(path.rglob("*.[xX][mM][lL]")) if path.is_dir() else [path]
    return [file for file in files if not file.name.startswith(".")]


def _read_voc(file: Path) -> Annotations:
    root = ElementTree.fromstring(file.read_bytes())
    boxes = []
    for thing in root.iterfind("object"):
        x1, y1, x2, y2 = (float(thing.findtext(f"bndbox/{tag}", "")) for tag in _VOC_CORNERS)
        # VOC numbers pixels from 1, and includes both ends.
        corners = (x1 - 1, y1 - 1, x2, y2)
        difficult = _is_set(thing.findtext("difficult"))
        boxes.append(TrueBox(thing.findtext("name", "").strip(), corners, difficult))
    return {(root.findtext("filename", "").strip() or file.stem, file.stem): boxes}


def _read_coco(coco: dict[str, Any]) -> Annotations:
    names = {category["id"]: category["name"] for category in coco["categories"]}
    boxes: dict[Any, list[TrueBox]] = {image["id"]: [] for image in coco["images"]}
    for thing in coco["annotations"]:
        x, y, width, height = thing["bbox"]
        corners = (x, y, x + width, y + height)
        box = TrueBox(names[thing["category_id"]], corners, crowd=bool(thing.get("iscrowd")))
        boxes[thing["image_id"]].append(box)
    return {
        (str(image.get("file_name", image["id"])), str(image["id"])): boxes[image["id"]]
        for image in coco["images"]
    }


def _read_table(path: Path) -> Annotations:
    table = open_table(path, expected=_EXPECTED)
    plain = {plain_name(column): column for column in table.columns}

    def column(names: tuple[str, ...]) -> str:
        if found := [plain[name] for name in names if name in plain]:
            return found[0]
        raise UserError(f"{path.name} needs a column named one of: {', '.join(names)}.")

    image, name = column(_IMAGE_COLUMNS), column(_CLASS_COLUMNS)
    corners = list(map(column, _CORNER_COLUMNS))
    annotations: Annotations = {}
    for batch in table.batches():
        for row in batch.to_pylist():
            boxes = annotations.setdefault((str(row[image]),), [])
            if row[name] is not None:
                flags = (_is_set(row.get(plain.get(flag))) for flag in ("difficult", "iscrowd"))
                boxes.append(TrueBox(str(row[name]), tuple(float(row[c]) for c in corners), *flags))
    return annotations


def _is_set(flag: object) -> bool:
    return str(flag).strip().lower() in ("1", "true", "yes")
