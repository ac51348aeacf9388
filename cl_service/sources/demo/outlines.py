"""The shapes of the demo's products, with x from -50 to 50 and y from 0 at the top to 100."""

from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np

Points: TypeAlias = list[tuple[float, float]]


@dataclass(frozen=True)
class Outline:
    edge: Points
    trims: list[Points]
    """Collars, cuffs and belts, in a darker shade."""
    drape: float
    """How deep the folds are."""
    seams: list[Points] = field(default_factory=list)
    straps: list[Points] = field(default_factory=list)


def _curve(
    start: tuple[float, float], pull: tuple[float, float], end: tuple[float, float]
) -> Points:
    t = np.linspace(0, 1, 16)[:, None]
    return [(x, y) for x, y in (1 - t) ** 2 * start + 2 * t * (1 - t) * pull + t**2 * end]


def _mirror(points: Points) -> Points:
    return [(-x, y) for x, y in reversed(points)]


def _whole(half: Points) -> Points:
    return half + _mirror(half)


def _pair(points: Points) -> list[Points]:
    return [points, _mirror(points)]


OUTLINES = {
    "t-shirt": Outline(
        edge=_whole(
            _curve((0, 14), (7, 14), (11, 11))
            + _curve((22, 15), (30, 17), (45, 37))
            + [(33, 46), (25, 37)]
            + _curve((25, 37), (23, 62), (26, 87))
            + _curve((26, 87), (13, 90), (0, 90))
        ),
        trims=[
            _whole([(0, 8), (12, 8), *_curve((12, 11), (10, 23), (0, 23))]),
            *_pair([(44, 33), (48, 38), (33, 49), (30, 43.5)]),
        ],
        seams=_pair(_curve((25, 16), (22, 27), (25, 37))),
        drape=0.07,
    ),
    "dress": Outline(
        edge=_whole(
            _curve((0, 16), (7, 16), (8, 4))
            + _curve((14, 5), (13, 16), (17, 21))
            + _curve((17, 21), (15, 31), (11, 39))
            + _curve((11, 39), (23, 56), (33, 90))
            + _curve((33, 90), (18, 97), (0, 97))
        ),
        trims=[_whole([(0, 37), (15, 36), (15, 40), (0, 41)])],
        drape=0.17,
    ),
    "trousers": Outline(
        edge=_whole(
            [(0, 6), (17, 5), *_curve((17, 8), (23, 25), (22, 45)), (22, 95), (8, 96), (0, 36)]
        ),
        trims=[
            _whole([(0, 3), (20, 3), (20, 10), (0, 11)]),
            *_pair([(6, 92), (24, 91), (24, 98), (6, 98)]),
        ],
        seams=[
            [(0, 10), (0, 36)],
            _curve((4, 11), (5, 27), (0, 28)),
            *_pair(_curve((11, 10), (11, 20), (20, 21))),
        ],
        drape=0.08,
    ),
    "bag": Outline(
        edge=_whole([(0, 38), (29, 38), *_curve((35, 80), (36, 91), (25, 91)), (0, 91)]),
        trims=[
            _whole([(0, 36), (33, 36), (33, 43), (0, 43)]),
            _whole([(0, 85), (38, 85), (38, 93), (0, 93)]),
        ],
        straps=[_whole(_curve((0, 10), (16, 10), (16, 42))[::-1])],
        drape=0.02,
    ),
}
