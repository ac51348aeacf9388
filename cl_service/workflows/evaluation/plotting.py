"""The plot of an evaluation: precision against recall, and the probabilities' reliability."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from cl_service.errors import UserError
from cl_service.learning.metrics import RECALLS
from cl_service.workflows.evaluation.rankings import Measures

_FORMATS = (".png", ".svg", ".pdf")
_MOST_NAMED = 10
_FEWEST_PAIRS = 10


def check_destination(path: Path) -> None:
    if path.suffix.lower() not in _FORMATS:
        raise UserError(f"Cannot plot to {path.name}: the name must end in {', '.join(_FORMATS)}.")


def plot(measures: Measures, path: Path) -> None:
    figure = Figure(figsize=(11, 5), dpi=110, layout="constrained")
    ranking, calibration = figure.subplots(1, 2)
    for axes in (ranking, calibration):
        axes.set(xlim=(0, 1.01), ylim=(0, 1.01))
        axes.spines[["top", "right"]].set_visible(False)

    named = len(measures.curves) <= _MOST_NAMED
    lines = [
        ranking.plot(RECALLS, curve, color=None if named else "0.85", linewidth=1)[0]
        for curve in measures.curves.values()
    ]
    mean = ranking.plot(RECALLS, np.mean([*measures.curves.values()], axis=0), "k", linewidth=2.5)
    names = [*measures.curves, "mean"] if named else [f"mean of {len(lines):,} concepts"]
    for text in ranking.legend(lines * named + mean, names, loc="lower left").get_texts():
        text.set_parse_math(False)
    title = f"Ranking: mAP {measures.rows[-1].ap:.1%}"
    ranking.set(title=title, xlabel="Recall", ylabel="Precision")

    pairs, expected, true = measures.reliability[:, measures.reliability[0] >= _FEWEST_PAIRS]
    calibration.plot((0, 1), (0, 1), "--", color="0.6", linewidth=1)
    calibration.plot(expected / pairs, true / pairs, "o-", clip_on=False)
    for count, x, y in zip(pairs, expected / pairs, true / pairs, strict=True):
        calibration.annotate(
            f"{count:,.0f}", (x, y), (7, -7), textcoords="offset points", fontsize=8
        )
    calibration.set(
        title="Reliability, with the number of image–concept pairs",
        xlabel="Probability given",
        ylabel="Share truly present",
    )
    try:
        figure.savefig(path)
    except OSError as error:
        raise UserError(f"Cannot write {path}: {error.strerror}.", "Check the path.") from error
