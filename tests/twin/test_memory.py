import re
import resource
import subprocess
import sys

import numpy as np
import pytest

import shm_core
from parts import POCKET, twin_of
from shm_core.diagnosis.search import Search
from shm_core.io import memory
from shm_core.twin.coupon import twin as coupons
from shm_core.twin.fem import unknowns
from shm_dic.synthetic import write_inspection


def test_a_twin_that_cannot_fit_is_refused_with_a_size_that_can(monkeypatch):
    monkeypatch.setattr(memory, "free", lambda: 2**31)
    with pytest.raises(memory.TooLarge, match=r"2\.0 GB are free") as refusal:
        twin_of(element_size=0.2).respond()
    twin = twin_of(element_size=0.2 * float(re.findall(r"([\d.]+) times", str(refusal.value))[0]))
    unknowns.Unknowns(twin.part.elements, twin.structure.equations, factors=2)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces it")
def test_a_limit_on_the_address_space_counts():
    def limit():
        resource.setrlimit(resource.RLIMIT_AS, (2**29, 2**29))

    code = "from shm_core.io import memory; print(memory.free())"
    assert 2**28 < float(subprocess.check_output([sys.executable, "-c", code], preexec_fn=limit)) < 2**29


def test_of_large_trials_only_the_latest_keeps_its_factor(monkeypatch):
    monkeypatch.setattr(unknowns, "LARGE_FACTOR", 0)
    twin = twin_of(element_size=2.5)
    first = twin.respond([POCKET])
    before = first.changes(twin.variations)
    second = twin.respond([POCKET.shifted(np.array([0.0, -9.0]))], first)
    assert ["_factor" in vars(own) for own in (twin.respond(), first, second)] == [True, False, True]
    np.testing.assert_array_equal(first.changes(twin.variations), before)


@pytest.mark.slow
def test_a_fine_twin_only_sizes_what_a_coarse_one_found(tmp_path, monkeypatch):
    path = write_inspection(tmp_path, twin := twin_of(element_size=0.5), [POCKET], np.random.default_rng(0))
    contest, contested = Search._contest, set()
    monkeypatch.setattr(
        Search, "_contest", lambda s, *rest: contested.add(len(s.comparison.twin.part.nodes)) or contest(s, *rest)
    )
    [finding] = shm_core.run(path, model="none").diagnosis.findings
    assert max(contested) * coupons.MUCH_FINER < len(twin.part.nodes)
    assert finding.volume == pytest.approx(POCKET.extent.prod(), rel=0.2)
