"""The picture of `drivers`: each concept's effect with its interval."""

from pathlib import Path

from matplotlib.figure import Figure

from cl_service.errors import UserError
from cl_service.store.database import Rows
from cl_service.workflows.evaluation.plotting import check_destination

_MOST_ROWS = 15


def plot_effects(rows: Rows, outcome: str, path: Path) -> None:
    """Draw the first rows that have a verdict and repeat no other."""
    check_destination(path)
    drawn = [row for row in rows if row.q_value is not None and not row.repeats][:_MOST_ROWS]
    if not drawn:
        raise UserError("No concept is on enough products for an interval, so there is no plot.")
    figure = Figure(figsize=(8, 1.8 + 0.3 * len(drawn)), dpi=110, layout="constrained")
    axes = figure.subplots()
    axes.axvline(0, color="0.3", linewidth=0.8)
    for significant, colour, label in (True, "C0", "Significant"), (False, "0.6", "May be chance"):
        if places := [n for n, row in enumerate(drawn) if row.significant == significant]:
            effects, lows, highs = zip(
                *((drawn[n].effect, drawn[n].low, drawn[n].high) for n in places), strict=True
            )
            axes.hlines(places, lows, highs, colour, linewidth=2)
            axes.plot(effects, places, "o", color=colour, label=label)
    plain = [row.plain_difference for row in drawn]
    axes.plot(plain, range(len(drawn)), "x", color="C1", label="Plain difference")
    labels = [f"{row.concept[:40]} ({row.items:,})" for row in drawn]
    axes.set_yticks(range(len(drawn)), labels, parse_math=False)
    axes.set_ylim(len(drawn) - 0.5, -0.5)
    axes.set_xlabel("Difference within strata, with its 95% interval")
    axes.set_title(f"Concepts associated with {outcome}", parse_math=False)
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside lower center", ncols=3, frameon=False)
    try:
        figure.savefig(path)
    except OSError as error:
        raise UserError(f"Cannot write {path}: {error.strerror}.", "Check the path.") from error
