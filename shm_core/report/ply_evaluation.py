"""The page of `shm evaluate` for laminates: scores by ply and by region, the confusion matrix, and examples."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from markupsafe import Markup
from scipy.spatial import KDTree

from shm_core.records import Array, DamageMap, Residual
from shm_core.records.cylinder import unroll
from shm_core.report.evaluation import OUTCOMES, Scores, scores_table, write_pages
from shm_core.report.frame import FULL, LEFT, RIGHT, THIRD, Axis, Frame, legend, swatch, tag
from shm_core.report.pages import gallery, sideways
from shm_core.report.plots import SEQUENTIAL, FieldMaps, Series, line_plot, rgb, shades, spread
from shm_core.report.stack import INNER, OUTER, axis_names, curvature_of
from shm_core.report.views import View

HEADLINE, CONFUSION, INTACT = "Naming the ply", "Confusion matrix", "intact"
MEASURES = {"tdps": "TDPS", "r": "R", "p_gauss": "P_gauss"}
REGIONS = ("left", "centre", "right")
ROW = 22  # pixels of the confusion matrix


@dataclass(frozen=True)
class Example:
    residual: Residual
    truth: DamageMap
    predicted: DamageMap


def write_ply_evaluation(folder: Path | str, scores: Scores, examples: Sequence[Example]) -> None:
    """Write evaluation.json and evaluation.html. Tables that are not particular to laminates come last."""
    rest = dict(scores)
    sections: dict[str, list[str]] = {
        HEADLINE: [
            "A site is flagged where its skin's probabilities sum to over 0.5, and takes the likeliest ply. Macro-F1 "
            "pools the sites of all cases. R is the overlap in plan, P_gauss the nearness of the named ply to the "
            "true one, and TDPS their mean; these are averaged over the damaged cases.",
            scores_table(rest.pop(HEADLINE)),
        ]
    }
    for kind in ("ply", "region"):
        tables = {label: rest.pop(f"{label} by {kind}") for label in MEASURES.values()}
        sections[f"By {kind}"] = [gallery(_plot(label, kind, rows) for label, rows in tables.items())]
    sections["By region"].append("The regions are thirds of the panel's width. evaluation.json holds the figures.")
    sections |= {title: [_matrix(rest.pop(title))] for title in scores if title.startswith(CONFUSION)}
    sections["Input, truth and prediction"] = [
        tag("div", tag("h3", f"Case {number}"), *_example(example)) for number, example in enumerate(examples, 1)
    ]
    write_pages(folder, scores, sections | {title: [scores_table(rows)] for title, rows in rest.items()})


def _plot(label: str, kind: str, rows: Mapping[str, Mapping[str, float]]) -> Markup:
    place = int if kind == "ply" else REGIONS.index
    series = [Series(method, list(map(place, row)), list(row.values()), style="both") for method, row in rows.items()]
    marks = None if kind == "ply" else dict(enumerate(REGIONS))
    return line_plot(series, f"{label} by {kind}", kind, label, y_limits=(0, 1), width=THIRD, x_marks=marks)


def _matrix(rows: Mapping[str, Mapping[str, float]]) -> Markup:
    counts = np.array([list(row.values()) for row in rows.values()])
    count = len(rows)
    marks = {index + 0.5: name for index, name in enumerate(rows)}
    across = Axis("named ply", 0, count, marks=marks)
    up = Axis("true ply", count, 0, marks=marks)
    frame = Frame(across, up, min(FULL - LEFT - RIGHT, 60 * count), ROW * count)
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    side = frame.width / count
    cells, tallies = [], []
    for row, column in np.argwhere(counts).tolist():
        share, corner = shares[row, column], {"x": column * side, "y": row * ROW}
        cells.append(tag("rect", **corner, width=side, height=ROW, class_="count", fill_opacity=f"{share:.2f}"))
        tally = tag("text", f"{counts[row, column]:.0f}", class_="tally")
        tallies.append(frame.at(corner["x"] + side / 2, corner["y"] + 15, tally))
    title = "Sites by their true ply and the one named; the shade is the share of the row"
    return sideways(frame.figure(title, cells, round(frame.width) + LEFT + RIGHT, labels=tallies))


def _example(example: Example) -> list[Markup]:
    """A row for each skin that holds an insert or a flag."""
    sites, layout, rows = example.truth.sites, example.residual.layout, []
    assert sites.plies is not None
    outer, departure = sites.plies[:, 0] == sites.plies.max(), example.residual.cleaned[:, 0]
    curvature, (channel, *_) = curvature_of(sites.positions[outer]), layout.channels
    read_outer = outer[KDTree(sites.positions).query(layout.positions)[1]]
    places, readings = (np.pad(unroll(p, curvature), ((0, 0), (0, 1))) for p in (sites.positions, layout.positions))
    view = View.facing(places, THIRD, 240, names=axis_names(curvature))
    plies = {"Truth": example.truth.named_plies, "Prediction": example.predicted.named_plies}
    for skin, own, read in ((OUTER, outer, read_outer), (INNER, ~outer, ~read_outer)):
        if not any(named[own].any() for named in plies.values()):
            continue
        face, read = (skin, read) if read.any() else (INNER if skin == OUTER else OUTER, ~read)
        title = f"Input: residual {channel.name}, {face} face"
        maps = FieldMaps(places[own], view=view)
        signal = FieldMaps(readings[read], view=view).draw(departure[read], title, channel.unit, spread(departure))
        order = np.unique(sites.plies[own])
        drawn = (_ply_map(maps, named[own], order, f"{name}, {skin} skin") for name, named in plies.items())
        rows.append(gallery([signal, *drawn]))
    return rows


def _ply_map(maps: FieldMaps, named: Array, plies: Array, title: str) -> Markup:
    """`plies` are all that the skin has, so that each keeps its colour from map to map."""
    colours = np.vstack([rgb([OUTCOMES["sound"]]), shades(SEQUENTIAL, len(plies))])
    levels = np.searchsorted([0, *plies], named)
    key = [
        (swatch(fill="#" + bytes(colours[level].round().astype("u1")).hex()), f"ply {ply}" if ply else INTACT)
        for level, ply in zip(np.unique(levels), np.unique(named))
    ]
    return maps.view.frame.figure(title, maps.layers(levels, colours), THIRD, [legend(key)])
