"""Pictures with their boxes drawn on them."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import matplotlib
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from cl_service.vision.decoding import decode
from cl_service.vision.regions import suppress

Corners = tuple[float, float, float, float]
Named = tuple[str, float, Corners]

_LONGER_SIDE = 1280
_MIN_LONGER_SIDE = 640
# No more boxes are drawn than there are colours.
_COLOURS = ("#e6194b", "#0a7d33", "#2456d6", "#c75b00", "#911eb4", "#007f86")
_NAMES = 2
# Weaker boxes than this share of a picture's best would only clutter it.
_VISIBLE_SHARE = 0.5
# Boxes whose edges differ by less than this share of their size are drawn as one.
_SLACK = 0.2


def draw_boxes(data: bytes, boxes: Sequence[Named]) -> Image.Image:
    """An image file's upright picture with the best of its boxes: concept, score and corners."""
    picture = decode(data, _LONGER_SIDE)
    longer = max(picture.width, picture.height)
    scale = min(max(longer, _MIN_LONGER_SIDE), _LONGER_SIDE) / longer
    image = picture.image.resize(
        (max(round(picture.width * scale), 1), max(round(picture.height * scale), 1))
    )
    # Pillow's own font has no accented letters.
    font_file = Path(matplotlib.get_data_path(), "fonts", "ttf", "DejaVuSans-Bold.ttf")
    font = ImageFont.truetype(font_file, max(image.size) // 45)
    line = round(font.size * 1.3)
    canvas = ImageDraw.Draw(image)
    captioned = [
        ([value * scale for value in corners], caption, colour)
        for (corners, caption), colour in zip(_captions(boxes).items(), _COLOURS, strict=False)
    ]
    for corners, _, colour in reversed(captioned):
        canvas.rectangle(corners, outline=colour, width=max(image.size) // 200)
    taken: list[Corners] = []
    for (x, y, *_), caption, colour in captioned:
        width = canvas.textlength(caption, font) + line / 2
        x, y = max(min(x, image.width - width), 0), max(y - line, 0)
        while any(
            x < x2 and x1 < x + width and y < y2 and y1 < y + line for x1, y1, x2, y2 in taken
        ):
            y += line
        taken.append((x, y, x + width, y + line))
        canvas.rectangle(taken[-1], fill=colour)
        canvas.text((x + line / 4, y + line / 2), caption, "white", font, anchor="lm")
    return image


def _captions(boxes: Sequence[Named]) -> dict[Corners, str]:
    """The best boxes first. Of those that are nearly the same, one is kept, with their names."""
    names: dict[Corners, dict[str, float]] = {}
    for concept, score, corners in sorted(_visible(boxes), key=lambda box: -box[1]):
        drawn = next((other for other in names if _alike(corners, other)), corners)
        names.setdefault(drawn, {}).setdefault(concept, score)
    return {
        corners: ", ".join(f"{name} {score:.2f}" for name, score in [*shared.items()][:_NAMES])
        for corners, shared in names.items()
    }


def _visible(boxes: Sequence[Named]) -> Iterator[Named]:
    """Drop weak boxes, and those that repeat what a better box has found."""
    floor = _VISIBLE_SHARE * max((score for _, score, _ in boxes), default=0)
    for concept in dict.fromkeys(name for name, _, _ in boxes):
        own = [box for box in boxes if box[0] == concept]
        _, scores, corners = zip(*own, strict=True)
        yield from (own[kept] for kept in suppress(np.array(corners), np.array(scores), floor))


def _alike(first: Corners, second: Corners) -> bool:
    slack = _SLACK * (second[2] - second[0] + second[3] - second[1]) / 2
    return all(abs(one - other) <= slack for one, other in zip(first, second, strict=True))
