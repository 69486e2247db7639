import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from shm_core import registry
from shm_core.errors import ShmError
from shm_core.records import DamageMap, Sites


def sites_of(areas, thickness):
    x, y = np.meshgrid(np.arange(10.0), np.arange(10.0), indexing="ij")
    positions = np.stack([x.ravel(), y.ravel(), np.zeros(100)], axis=1)
    return Sites(positions, np.tile([0.0, 0.0, 1.0], (100, 1)), thickness * np.ones(100), areas * np.ones(100), 1.0)


def block(*ranges):
    """Damage in a block of a 10 × 10 × 4 mm plate, with cells of 1 mm."""
    probability = np.zeros((10, 10, 4))
    if ranges:
        probability[tuple(slice(*ends) for ends in ranges)] = 0.8
    return DamageMap(sites_of(1, 4), probability.reshape(100, 4))


def scores(truth, predicted):
    names = ("classification", "confusion", "overlap", "location")
    return {key: value for n in names for key, value in registry.load("metric", n).score(truth, predicted).items()}


def test_a_shifted_and_enlarged_block_scores_as_worked_by_hand():
    found = scores(block((2, 6), (2, 6), (2, 4)), block((3, 8), (2, 7), (1, 4)))  # 32 and 75 cells; 24 shared
    assert found == pytest.approx(
        {
            "true_positive": 24 / 400,
            "false_negative": 8 / 400,
            "false_positive": 51 / 400,
            "true_negative": 317 / 400,
            "precision_damaged": 24 / 75,
            "recall_damaged": 24 / 32,
            "f1_damaged": 48 / 107,
            "precision_intact": 317 / 325,
            "recall_intact": 317 / 368,
            "f1_intact": 634 / 693,
            "accuracy": 341 / 400,
            "matthews": (24 * 317 - 51 * 8) / np.sqrt(75 * 32 * 368 * 325),
            "iou": 24 / 83,
            "iou_in_plan": 12 / 29,
            "position_error_mm": np.hypot(1.5, 0.5),
            "depth_error_mm": 0.5,
            "size_error_mm": 1.0,
            "volume_error_share": 43 / 32,
        }
    )


@given(st.integers(0, 10**6))
def test_scores_agree_with_scikit_learn_on_cells_of_unequal_volume(seed):
    metrics = pytest.importorskip("sklearn.metrics")
    rng = np.random.default_rng(seed)
    sites = sites_of(rng.uniform(0.2, 2, 100), rng.uniform(1, 20, 100))
    truth, predicted = (DamageMap(sites, rng.random((100, 4)) ** power) for power in (3, 2))
    labels = [damage.probability.ravel() > 0.5 for damage in (truth, predicted)]
    weight = {"sample_weight": (sites.areas * sites.thickness).repeat(4)}
    found = scores(truth, predicted)
    for name, expected in zip(
        ("precision", "recall", "f1"), metrics.precision_recall_fscore_support(*labels, **weight)
    ):
        assert [found[f"{name}_intact"], found[f"{name}_damaged"]] == pytest.approx(expected)
    assert found["matthews"] == pytest.approx(metrics.matthews_corrcoef(*labels, **weight))
    assert found["accuracy"] == pytest.approx(metrics.accuracy_score(*labels, **weight))
    assert found["iou"] == pytest.approx(metrics.jaccard_score(*labels, **weight))


def test_a_miss_scores_zero_and_is_not_left_out_of_the_mean():
    found = scores(block((2, 6), (2, 6), (2, 4)), block())
    assert [found[name] for name in ("f1_damaged", "recall_damaged", "matthews", "iou")] == [0, 0, 0, 0]
    assert not {"precision_damaged", "position_error_mm"} & found.keys()


def test_a_sound_part_has_no_damaged_class_but_shows_its_false_alarms():
    found = scores(block(), block((0, 2), (0, 2), (0, 1)))
    assert found["false_positive"] == pytest.approx(0.01)
    assert not {"f1_damaged", "matthews", "iou", "size_error_mm"} & found.keys()


def test_exactly_one_half_is_not_damage():
    truth = block((2, 6), (2, 6), (2, 4))
    assert scores(truth, DamageMap(truth.sites, np.full((100, 4), 0.5)))["recall_damaged"] == 0


def test_maps_with_other_depth_bins_are_refused():
    with pytest.raises(ShmError, match="depth bins"):
        scores(block(), DamageMap(block().sites, np.zeros((100, 1))))
