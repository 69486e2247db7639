import base64
import io
from datetime import UTC, datetime, timedelta
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from shm_core.report.plots import FieldMaps, Series, line_plot, spread


def labels(figure):
    return [text.text for text in ElementTree.fromstring(figure).iter("text")]


def test_a_map_puts_each_value_at_its_place_and_leaves_gaps_empty():
    x, y = (axis.ravel() for axis in np.meshgrid(np.arange(41.0), np.arange(21.0)))
    kept = np.hypot(x - 30, y - 5) > 3
    positions, values = np.column_stack([x, y, 0 * x])[kept], np.where((x < 20) & (y > 10), -1.0, 1.0)[kept]
    values[(positions[:, 0] > 35) & (positions[:, 1] > 15)] = np.nan
    maps = FieldMaps(positions)
    source = ElementTree.fromstring(maps.draw(values, "u", "mm")).find(".//image").get("href")
    image = Image.open(io.BytesIO(base64.b64decode(source.partition(",")[2]))).convert("RGBA")

    def colour(across, down):
        return image.getpixel((int(across * image.width), int(down * image.height)))

    assert colour(0.2, 0.2) == (0x0B, 0x3C, 0x73, 255)
    assert colour(0.2, 0.8) == colour(0.7, 0.2) == (0x7A, 0x32, 0x05, 255)
    assert colour(0.74, 0.73)[3] == colour(0.95, 0.1)[3] == 0


def test_colour_limits_ignore_a_spike_and_are_even_about_zero():
    assert spread(np.r_[np.linspace(-1, 3, 2000), 1e6, np.nan]) == pytest.approx((-3, 3), abs=0.02)
    assert spread(np.zeros(3)) == (-1, 1)


@given(st.lists(st.tuples(*[st.floats(-1e9, 1e9, width=32) | st.just(np.nan)] * 2), max_size=5), st.booleans())
def test_any_points_give_a_finite_drawing_with_ticks(points, log_x):
    x, y = np.array(points).reshape(-1, 2).T
    figure = line_plot([Series("a", x, y, style="both")], "title", "x", "y", log_x=log_x)
    assert "nan" not in figure
    assert "inf" not in figure
    assert 4 <= len(labels(figure)) < 40


@pytest.mark.parametrize(("later", "label"), [(timedelta(days=3), "2026-03-11"), (timedelta(hours=2), "03-09 15:00")])
def test_times_are_labelled_as_finely_as_they_differ(later, label):
    start = datetime(2026, 3, 9, 14, 30, tzinfo=UTC)
    assert label in labels(line_plot([Series("a", [start, start + later], [1, 2])], "", "date", "mm"))


def test_a_curve_is_not_joined_across_a_gap():
    curve = ElementTree.fromstring(line_plot([Series("", [0, 1, 5, 6], [1, 2, 3, 4], gap=2)], "", "x", "y"))
    assert curve.find(".//g/path[@stroke-dasharray]").get("d").count("M") == 2
