"""A page on an asset's remaining life: the prediction, the growth that it rests on, and what it assumes."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from markupsafe import Markup

from shm_core.life import Block, Life
from shm_core.records import Z95
from shm_core.report.pages import gallery, table
from shm_core.report.plots import Series, line_plot
from shm_sql_store.life_text import count, facts, title
from shm_sql_store.trend_page import wide_table, write_page

CRACKS = (
    "Each tip grows by Paris's law, da/dN = c·ΔK^m, with K from the twin and in proportion to the load. The crack is "
    "critical when K reaches the toughness at the highest peak, or the net section yields.",
    "A stated law is a first guess, which the crack's own growth corrects. The interval holds the errors of the law, "
    "of the sizing and of K, and the scatter of growth. It holds none of the toughness or of the service load.",
    "There is no threshold, no slowing after an overload and no corrosion. A stress ratio enters by Walker's rule, and "
    "compression adds nothing. Cracks do not join, and no new one starts.",
    "The next inspection is due after half of the least life, so that one inspection may miss.",
)
WALLS = (
    "A wall goes on thinning at its mean rate so far, give or take 25%. The earliest date starts from the safe bound "
    "of the least wall, because narrow pits are deeper than they look."
)


def write_life(
    path: Path, asset: str, lives: Sequence[Life], service: Sequence[Block] = (), future: Sequence[Block] = ()
) -> None:
    """`lives` are from `SqlStore.forecast`, for these loads."""
    sections: dict[str, Sequence[str]] = {}
    for life in lives:
        plots = [plot for plot in (_growth_plot(life), _rate_plot(life)) if plot]
        blocks = [table((), facts(life).items()), *life.notes, gallery(plots), *([_rates(life)] if life.rates else [])]
        sections[title(life)] = blocks
    assumptions = [f"Service load: {_spectrum(service) or 'each cycle runs from no load to that of the inspection'}."]
    if future:
        assumptions.append(f"From now on: {_spectrum(future)}.")
    if any(life.remaining_cycles is not None for life in lives):
        assumptions += CRACKS
    if any(life.limit_date_interval for life in lives):
        assumptions.append(WALLS)
    write_page(path, f"Remaining life of {asset}", sections | {"Assumptions": assumptions})


def _spectrum(blocks: Sequence[Block]) -> str:
    return "; ".join(f"{block}, n = {block.count:g}" if len(blocks) > 1 else str(block) for block in blocks)


def _growth_plot(life: Life) -> Markup | None:
    series = []
    if life.measured:
        when, sizes, errors = zip(*life.measured)
        series.append(Series("measured", when, sizes, Z95 * np.array(errors), "points"))
    for column, name in [(1, "foreseen"), (0, "earliest"), (2, "latest")]:
        points = [(row[column], row[3]) for row in life.foreseen if row[column] is not None]
        if len(points) > 1:
            series.append(Series(name, [when for when, _ in points], [size for _, size in points]))
    if not series:
        return None
    by_date = not isinstance(series[0].x[0], int | float)
    return line_plot(series, "Growth", "date (UTC)" if by_date else "load cycles", "mm")


def _rate_plot(life: Life) -> Markup | None:
    rates = [rate for rate in life.rates if rate.rate > 0]
    if not rates:
        return None
    delta_k, values, errors = np.array([(rate.delta_k, rate.rate, rate.rate_error) for rate in rates]).T
    spreads = np.log10(1 + Z95 * errors / values)
    series = [Series("measured", delta_k, np.log10(values), spreads, "points")]
    if life.c and life.m and life.delta_k_ahead:
        ends = np.array([min(*delta_k, life.delta_k_ahead[0]), max(*delta_k, life.delta_k_ahead[1])])
        series.append(Series("the law, at R = 0", ends, np.log10(life.c * ends**life.m)))
    return line_plot(series, "da/dN against ΔK", "ΔK, MPa√m", "log₁₀ of mm a cycle", log_x=True)


def _rates(life: Life) -> Markup:
    header = ["cycles", "length, mm", "ΔK, MPa√m", "R", "da/dN, mm", "± (95%)", "remark"]
    cells = [
        [count(rate.cycles), rate.length, rate.delta_k, rate.stress_ratio, rate.rate, Z95 * rate.rate_error]
        + ["the section yields" if rate.elastic is False else "" if rate.resolved else "within the sizing error"]
        for rate in life.rates
    ]
    return wide_table(header, cells)
