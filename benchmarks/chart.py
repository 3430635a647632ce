"""Draws each kernel's cycles over its bound, with our sync and with the vendor's."""

# matplotlib leaves the types of its keyword arguments open.
# pyright: reportUnknownMemberType=false

from collections.abc import Sequence
from pathlib import Path

from cycles import Row, timed_pairs
from matplotlib import rcParams
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

_TICKS = (1.001, 1.01, 1.1, 2, 11)


def draw(rows: Sequence[Row], path: Path) -> None:
    plain = [(row.ours, vendor) for row, vendor in timed_pairs(rows) if row.is_plain]
    figure = Figure(figsize=(7, 3.4), layout="constrained")
    axes = figure.subplots()
    ours, vendor = zip(*plain, strict=True)
    for label, placements, colour in (("PTOAS", vendor, "#999999"), ("Ascendir", ours, "#1f6fb2")):
        excess = sorted(max(each.ratio, _TICKS[0]) - 1 for each in placements)
        axes.plot(range(1, len(excess) + 1), excess, label=label, color=colour)
    axes.set_yscale("log")
    axes.set_yticks([tick - 1 for tick in _TICKS], [str(tick) for tick in _TICKS])
    axes.yaxis.set_minor_locator(NullLocator())
    axes.set(xlabel="kernels, best first", ylabel="modelled cycles over the bound")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False)
    # The same figures give the same file.
    rcParams["svg.hashsalt"], rcParams["svg.fonttype"] = "chart", "none"
    figure.savefig(path, metadata={"Date": None, "Creator": None})
