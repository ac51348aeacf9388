"""Drawings of products: an outline, filled with cloth, shaded and set on a studio background."""

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from PIL import Image, ImageChops, ImageDraw, ImageFilter

from cl_service.sources.demo.outlines import OUTLINES, Outline, Points

Colour: TypeAlias = tuple[int, int, int]

COLOURS: dict[str, Colour] = {
    "red": (196, 42, 52),
    "blue": (40, 88, 170),
    "green": (44, 128, 84),
    "yellow": (236, 184, 40),
    "black": (44, 44, 50),
    "pink": (236, 128, 166),
}
PATTERNS = ("plain", "striped", "checked", "dotted", "floral")
SIZE = 320
_CANVAS = 2 * SIZE  # Drawn large and shrunk, for smooth edges.
_IVORY = (248, 244, 234)


@dataclass(frozen=True)
class Look:
    kind: str
    colour: str
    pattern: str


def draw_product(look: Look, random: np.random.Generator) -> Image.Image:
    outline = OUTLINES[look.kind]
    scale = _CANVAS / 100 * random.uniform((0.9, 0.92), (1.02, 1.0))
    red, green, blue = (
        int(np.clip(part + random.normal(0, 6), 0, 255)) for part in COLOURS[look.colour]
    )

    def placed(points: Points) -> list[float]:
        return [float(x) for x in ((np.array(points) - (0, 50)) * scale + _CANVAS / 2).ravel()]

    mask = Image.new("L", (_CANVAS, _CANVAS))
    ImageDraw.Draw(mask).polygon(placed(outline.edge), 255)
    mask = mask.filter(ImageFilter.GaussianBlur(4)).point(lambda value: 255 * (value > 127))

    cloth = _cloth((red, green, blue), look.pattern, random)
    dark = (red * 3 // 5, green * 3 // 5, blue * 3 // 5)
    pen = ImageDraw.Draw(cloth)
    for trim in outline.trims:
        pen.polygon(placed(trim), dark)
    for seam in outline.seams:
        pen.line(placed(seam), dark, 3, "curve")

    picture = _background(mask, random)
    for strap in outline.straps:
        ImageDraw.Draw(picture).line(placed(strap), (112, 76, 48), 14, "curve")
    picture.paste(_shaded(cloth, mask, outline, random), mask=mask)
    return picture.reduce(2)


def _cloth(colour: Colour, pattern: str, random: np.random.Generator) -> Image.Image:
    cloth = Image.new("RGB", (_CANVAS, _CANVAS), colour)
    pen = ImageDraw.Draw(cloth, "RGBA")
    step = int(random.integers(38, 52))
    steps = range(-int(random.integers(step)), _CANVAS + step, step)
    if pattern == "striped":
        for y in steps:
            pen.rectangle((0, y, _CANVAS, y + step * 0.42), _IVORY)
    elif pattern == "checked":
        for at in steps:
            pen.rectangle((0, at, _CANVAS, at + step / 2), (*_IVORY, 120))
            pen.rectangle((at, 0, at + step / 2, _CANVAS), (*_IVORY, 120))
    elif pattern == "dotted":
        for row, y in enumerate(steps):
            for x in steps:
                pen.circle((x + row % 2 * step / 2, y), step * 0.2, _IVORY)
    elif pattern == "floral":
        for row, y in enumerate(steps[::2]):
            for x in steps[::2]:
                centre = np.array((x + row % 2 * step, y)) + random.normal(0, 7, 2)
                _flower(pen, complex(*centre), step * random.uniform(0.5, 0.8), random)
    return cloth


def _flower(
    pen: ImageDraw.ImageDraw, centre: complex, radius: float, random: np.random.Generator
) -> None:
    along = np.linspace(0, 2 * np.pi, 20)
    petal = (1 - np.cos(along)) / 2 + 0.26j * np.sin(along)
    turn = random.uniform(0, 2 * np.pi)
    tint = (_IVORY, (255, 208, 214), (255, 170, 120))[random.integers(3)]
    leaves = [(turn + angle, 1.6, (120, 176, 104)) for angle in (0.5, 3.1)]
    petals = [(turn + angle, 1.0, tint) for angle in np.arange(6) * np.pi / 3]
    for angle, length, fill in leaves + petals:
        points = centre + radius * np.exp(1j * angle) * (petal.real * length + 1j * petal.imag)
        pen.polygon([(point.real, point.imag) for point in points], fill)
    pen.circle((centre.real, centre.imag), radius * 0.22, (226, 150, 30))


def _shaded(
    cloth: Image.Image, mask: Image.Image, outline: Outline, random: np.random.Generator
) -> Image.Image:
    """Darker towards the edges and away from the light, with folds that deepen as they hang."""
    roundness = np.asarray(mask.filter(ImageFilter.GaussianBlur(18)), np.float32) / 255
    y, x = np.mgrid[:_CANVAS, :_CANVAS].astype(np.float32) / _CANVAS
    across = (x - 0.5) / (0.4 + y)
    folds = np.sin(across * random.uniform(45, 65) + 2 * np.sin(across * 17 + random.uniform(0, 6)))
    light = 0.62 + 0.42 * roundness - 0.14 * (x - 0.4) + outline.drape * y**2 * folds
    shaded = np.asarray(cloth, np.float32) * light[..., None]
    return Image.fromarray(shaded.clip(0, 255).astype(np.uint8))


def _background(mask: Image.Image, random: np.random.Generator) -> Image.Image:
    grey = int(random.integers(238, 250))
    picture = Image.new("RGB", mask.size, (grey, grey - 1, grey - 3))
    shadow = ImageChops.offset(mask, 8, 12).filter(ImageFilter.GaussianBlur(12))
    picture.paste((90, 88, 86), mask=shadow.point(lambda value: value * 0.4))
    return picture
