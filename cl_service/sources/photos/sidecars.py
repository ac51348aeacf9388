"""The files that describe an image from beside it: XMP, text, Google Takeout's JSON, and YOLO."""

import json
import os
import re
from collections.abc import Mapping
from datetime import datetime, timedelta
from functools import cache
from pathlib import Path

import yaml

from cl_service.sources import limits
from cl_service.sources.photos.metadata import Metadata
from cl_service.sources.photos.xmp import read_xmp
from cl_service.sources.tables.cells import texts_in
from cl_service.sources.tables.text_files import decode

_SUFFIXES = (".xmp", ".txt", ".caption", ".json", ".xml")
_TAKEOUT_NAME_LENGTH = 46
# A copy's number, and the mark of an edited photo, which shares its original's sidecar.
_TAKEOUT_STEM = re.compile(r"(.*?)(?:-(?:edited|bearbeitet|modifié|editado))?(\(\d+\))?", re.S)
_YOLO_LINE = re.compile(r"\s*(\d+)(?:[ \t]+-?\d*\.?\d+(?:e-?\d+)?){4,}\s*")
_YOLO_NAMES = ("classes.txt", "obj.names", "classes.names", "_darknet.labels")


class Sidecars:
    def __init__(self) -> None:
        self._yolo_classes = cache(self._find_yolo_classes)
        self._yolo_folder = cache(self._find_yolo_folder)

    def of(self, image: Path, beside: Mapping[str, Path]) -> list[Path]:
        """An image's sidecars. `beside` has the other files of its folder, by lower-case name."""
        name, stem = image.name.lower(), image.stem.lower()
        # digiKam writes photo.jpg.xmp, and Lightroom photo.xmp.
        names = [start + suffix for start in (name, stem) for suffix in _SUFFIXES]
        if match := _TAKEOUT_STEM.fullmatch(stem):
            for original, copy in ((stem, ""), (match[1], match[2] or "")):
                for ending in (".supplemental-metadata", ""):
                    start = original + image.suffix.lower() + ending
                    names.append(f"{start[:_TAKEOUT_NAME_LENGTH]}{copy}.json")
        found = [beside[name] for name in dict.fromkeys(names) if name in beside]
        folder = self._yolo_folder(image.parent)
        if folder and os.path.isfile(boxes := folder / f"{image.stem}.txt"):  # noqa: PTH113
            found.append(boxes)
        return found

    def read(self, path: Path) -> Metadata | None:
        """None if the form is not one that we know."""
        if path.stat().st_size > limits.SIDECAR_BYTES:
            raise ValueError(f"it is larger than {limits.SIDECAR_BYTES:,} bytes")
        match path.suffix.lower():
            case ".xmp":
                return read_xmp(path.read_bytes())
            case ".json":
                return _read_json(json.loads(path.read_bytes()))
            case ".xml":
                return None
        text = decode(path.read_bytes())
        boxes = [_YOLO_LINE.fullmatch(line) for line in text.splitlines() if line.strip()]
        if not any(boxes):
            return _read_text(text)
        classes = self._yolo_classes(path.parent)
        names = [classes[int(box[1])] for box in boxes if box and int(box[1]) in classes]
        return Metadata(names) if names else None

    @staticmethod
    def _find_yolo_folder(folder: Path) -> Path | None:
        """The boxes of `images/train/a.jpg` are in `labels/train/a.txt`."""
        start, found, end = f"{folder.as_posix()}/".rpartition("/images/")
        labels = Path(f"{start}/labels/{end}")
        return labels if found and os.path.isdir(labels) else None  # noqa: PTH112 (never raises)

    def _find_yolo_classes(self, folder: Path) -> dict[int, str]:
        """The names of the class numbers, from the nearest file that lists them."""
        for each in [folder, *folder.parents][:4]:
            for file in filter(os.path.isfile, (each / name for name in _YOLO_NAMES)):
                return dict(enumerate(decode(file.read_bytes()).splitlines()))
            for file in sorted(each.glob("*.y*ml")):
                try:
                    names = yaml.safe_load(file.read_bytes())["names"]
                    numbered = names.items() if isinstance(names, dict) else enumerate(names)
                    return {int(number): str(name) for number, name in numbered}
                except (yaml.YAMLError, LookupError, TypeError, ValueError):
                    continue  # Some other program's settings.
        return {}


def _read_json(record: object) -> Metadata | None:
    """Google Takeout's form, or a plain `caption` and `tags`. Takeout's `title` is a file name."""
    if not isinstance(record, dict) or not record.keys() & {"photoTakenTime", "caption", "tags"}:
        return None
    found = Metadata(
        texts_in(record.get("tags")), texts_in([record.get("caption"), record.get("description")])
    )
    match record.get("photoTakenTime"):
        # It is in UTC, so the camera's own clock ranks above it. 0 stands for no date.
        case {"timestamp": seconds} if re.fullmatch(r"-?[1-9]\d{0,9}", str(seconds)):
            found.created_at = datetime(1970, 1, 1) + timedelta(seconds=int(seconds))
    return found


def _read_text(text: str) -> Metadata:
    """A list of short entries is tags, as tagging tools write them. Anything else is a caption."""
    entries = [entry for entry in re.split(r"[,;|\r\n]|(?:^|\s)#", text) if entry.strip()]
    words = [len(entry.split()) for entry in entries]
    if (
        words
        and max(words) <= 4
        and sum(words) <= 2.5 * len(words)
        and not text.rstrip().endswith(".")
    ):
        return Metadata(keywords=entries)
    return Metadata(captions=[text])
