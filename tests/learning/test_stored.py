"""Data sets and weights that a released version wrote still open. formats/1 is one simulated part from 0.1.0."""

from pathlib import Path

from shm_core.learning.dataset import Recipe, read_parts, read_recipe
from shm_core.learning.evaluation import mean_f1
from shm_core.learning.locator import Locator, find_weights

FIRST = Path(__file__).parent / "formats" / "1"


def test_the_first_format_of_data_set_is_read_and_scored_by_the_first_weights():
    parts, weights = read_parts(FIRST), find_weights("dic", "meshgraphnet")[1]
    assert read_recipe(FIRST) == Recipe("dic", 1)
    assert (len(parts[0].defects), parts[0].layout.construction) == (14, "solid")
    assert mean_f1(Locator(weights), parts, 0) > 0.2  # its voids are faint; the release scored 0.27
