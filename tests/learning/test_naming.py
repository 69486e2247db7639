"""A network names the kind of damage and gives its starting shape; the twin has the last word."""

from dataclasses import replace

import numpy as np
import pytest

from parts import POCKET, STRIP, twin_of
from shm_core import inspect, read_inspection, registry
from shm_core.damage import gap_between
from shm_core.diagnosis import search
from shm_core.diagnosis.judge import judge, scan_of
from shm_core.diagnosis.residual import measured_residual
from shm_core.learning import naming
from shm_core.learning.locator import Locator, find_weights
from shm_core.records import Defect
from shm_core.simulation import metals
from shm_core.simulation.bench import Bench, damage_map_of
from shm_core.twin import Twin
from shm_corrosion.hypothesis import Dishes
from shm_dic.synthetic import write_inspection

FAMILIES = ["void", "back-face crack", "through crack", "wall loss"]
HOLED = STRIP | {"width": 28.0, "holes": [{"shape": "circle", "center": [0, -12], "size": [6, 6]}]}


@pytest.fixture(scope="module")
def bench():
    return Bench.simulated(twin_of(HOLED, {"force": 9000.0}, element_size=1.5), "dic", np.random.default_rng(3))


def flaw(twin, name):
    """A defect and its family."""
    place = Defect("rectangle", (2.0, 6.0, 0.0), (14.0, 14.0), (0.0, 0.0))
    return {
        "pocket": lambda: (replace(POCKET, size=(7.0, 11.0)), "void"),
        "slant": lambda: (twin.crack([(-2, 5, 0), (5, 8, 0)]), "through crack"),
        "at the hole": lambda: (twin.crack([(2.9, -12, 0), (7, -12, 0)]), "through crack"),
        "hidden": lambda: (twin.crack([(-4, 7, 0), (7, 7, 0)], 2.1), "back-face crack"),
        "dish": lambda: (Dishes.of(twin, place, np.array([8.0, 9.0]), 0.4).thinning, "wall loss"),
    }[name]()


def perfect_map(defect, family, sites):
    bins, labels = damage_map_of([defect], sites).probability, naming.labels({defect: family}, sites, FAMILIES)
    labels[:, naming.SIZES :] = np.equal(FAMILIES, family)
    return naming.read(np.hstack([bins, labels]), sites, FAMILIES)


NAMES = ["pocket", "slant", "at the hole", "hidden", "dish"]


@pytest.mark.parametrize("name", NAMES)
def test_the_labels_of_a_defect_give_it_back(bench, name):
    (defect, family), scan = flaw(bench.comparison.twin, name), bench.scan
    damage = perfect_map(defect, family, scan.sites)
    [found] = (own for kind, plugin in scan.kinds.items() for own in plugin.unverified(damage, scan.of(kind)))
    assert type(found.defect) is type(defect)
    assert sum(getattr(found.defect, "mouths", ())) == (name == "at the hole")
    assert found.defect.center == pytest.approx(defect.center, abs=0.5 * scan.sites.spacing)
    assert found.defect.extent[:2] == pytest.approx(defect.extent[:2], rel=0.15, abs=0.6 * scan.sites.spacing)
    assert found.defect.extent[2] == pytest.approx(defect.extent[2], abs=0.3)


def named_by_the_network(bench, sensor, name):
    """The defect, and the one finding that the shipped weights alone make of it, in its place and of its kind."""
    defect, family = flaw(bench.comparison.twin, name)
    scan = scan_of(replace(bench, rng=np.random.default_rng(0)).trial([defect]))
    damage = Locator(find_weights(sensor, "meshgraphnet")[1])(measured_residual(scan))
    [found] = judge(scan, damage, verified=False).findings
    assert found.family == family and gap_between(found.defect, defect) < 1.5
    return defect, found.defect


@pytest.mark.parametrize("name", NAMES)
def test_the_shipped_weights_alone_name_each_kind(bench, name):
    defect, found = named_by_the_network(bench, "dic", name)
    assert found.extent[2] == pytest.approx(defect.extent[2], abs=0.5)
    assert max(found.size) == pytest.approx(max(defect.size), rel=0.35)


def film_of(twin, rng):
    """A typical thermal map with a phase."""
    drawn = (registry.load("sensor", "ir").simulate(twin, rng) for _ in range(20))
    return Bench.of(twin, "ir", next(own for own in drawn if len(own.channels) == 2), rng)


@pytest.fixture(scope="module")
def thermal_bench():
    twin = twin_of(HOLED, {"force": 9000.0}, element_size=1.5)
    spec = twin.spec.model_copy(update={"material": twin.material.model_copy(update=metals.THERMAL)})
    return film_of(Twin(spec, twin.load), np.random.default_rng(3))


@pytest.mark.parametrize("name", NAMES[:-1])
def test_the_shipped_infrared_weights_alone_name_voids_and_cracks(thermal_bench, name):
    defect, found = named_by_the_network(thermal_bench, "ir", name)
    assert max(found.size) == pytest.approx(max(defect.size), rel=0.35)


def test_they_name_wall_loss_in_a_long_film_and_leave_it_to_the_twin_in_a_short_one(thermal_bench):
    twin = thermal_bench.comparison.twin
    quiet = film_of(twin, np.random.default_rng(5))
    assert (quiet.condition, thermal_bench.condition) == ("long film", "short film")
    defect, found = named_by_the_network(quiet, "ir", "dish")
    assert max(found.size) == pytest.approx(max(defect.size), rel=0.35)
    scan = scan_of(replace(thermal_bench, rng=np.random.default_rng(0)).trial([defect]))
    damage = Locator(find_weights("ir", "meshgraphnet")[1])(measured_residual(scan))
    assert [own.family for own in judge(scan, damage).findings] == ["wall loss"]


def test_a_simulated_case_has_the_heat_go_round_its_void(thermal_bench):
    comparison = thermal_bench.comparison
    pocket = flaw(comparison.twin, "pocket")[0]
    predicted = comparison.predict([pocket]).readings - comparison.as_drawn.readings
    through_it = comparison.readings([comparison.twin.respond([pocket])]) - comparison.as_drawn.readings
    assert thermal_bench.signal([pocket]) == pytest.approx(predicted, abs=1e-3 * abs(predicted).max())
    assert abs(through_it - predicted).max() > 0.05 * abs(predicted).max()


def test_an_unverified_crack_on_a_patch_has_tips_near_the_handbook_s_k(tmp_path):
    sheet = twin_of(STRIP | {"width": 40.0, "length": 80.0}, {"force": 12_000.0}, element_size=2)
    patch = twin_of({"shape": "patch", "thickness": 3.0})
    crack = sheet.crack([(-4, 1, 0), (4, 1, 0)])
    path = write_inspection(tmp_path, patch, [crack], np.random.default_rng(0), actual=sheet, departure=0, step=0.7)
    [found] = inspect(read_inspection(path), verify=False).diagnosis.findings
    assert found.kind == "through crack"
    assert [tip.k for tip in found.tips] == pytest.approx([100 * np.sqrt(np.pi * 0.004)] * 2, rel=0.25)


@pytest.mark.parametrize("name", ["hidden", "pocket"])
def test_kinds_are_spared_a_fit_only_where_the_named_one_fits(bench, monkeypatch, name):
    """The map is sure of a crack in the back face, rightly or wrongly."""
    said, fitted, fit = "back-face crack", set(), search.fit
    defect, family = flaw(bench.comparison.twin, name)
    scan = scan_of(replace(bench, rng=np.random.default_rng(0)).trial([defect]))

    def counted(comparison, hypotheses, *rest):
        fitted.update(own.family for own in hypotheses)
        return fit(comparison, hypotheses, *rest)

    monkeypatch.setattr(search, "fit", counted)
    [found] = judge(scan, perfect_map(defect, said, scan.sites)).findings
    assert found.family == family
    assert (fitted & set(FAMILIES) == {said}) == (said == family)


@pytest.mark.parametrize("through", [True, False])
def test_random_cracks_lie_on_the_part_and_some_start_at_an_edge(bench, through):
    twin, kind = bench.comparison.twin, bench.scan.kinds["through crack" if through else "back-face crack"]
    cracks = [own for seed in range(40) for own in kind.draw(twin, bench.scan.sites, np.random.default_rng(seed))]
    assert len(cracks) > 30 and all(own.is_through == through for own in cracks)
    assert 0 < sum(any(own.mouths) for own in cracks) < len(cracks)
    assert all(twin.surface.locate(own.footprint()).outside.max() < 0.1 for own in cracks)


def test_a_random_patch_takes_the_load_of_its_plate(monkeypatch):
    monkeypatch.setattr(metals, "SHARES", {"patch": 1.0})
    comparison = metals.draw_bench("dic", np.random.default_rng(0)).comparison
    assert not comparison.twin.knows_its_load
    assert 3e-4 < comparison.views[0].nominal_strain < 4e-3
