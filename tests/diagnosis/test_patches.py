"""A patch is told only its wall and its material."""

import numpy as np
import pytest

from diagnosis.simulated import amended, edit_frames, inspected, said, written
from parts import ALUMINIUM, POCKET, STRIP, overlap, twin_of
from shm_core.records import Defect
from shm_core.twin import Twin, TwinSpec
from shm_dic.sheets import Sheet

PATCH = Twin(TwinSpec(geometry={"shape": "patch", "thickness": 3}, material=ALUMINIUM))


def plate():
    return twin_of(STRIP | {"width": 24.0, "length": 70.0}, {"force": 9000}, element_size=1.5)


def test_one_camera_rules_out_the_kinds_that_it_is_asked_to(tmp_path):
    path = written(tmp_path, twin=PATCH, actual=plate(), departure=0)
    edit_frames(tmp_path, lambda table: table[:, 2:6:3].fill(0))
    amended(tmp_path / "twin.toml", defects={"rule_out": ["through-crack", "back-face crack"]})
    diagnosis = inspected(path).diagnosis
    assert (diagnosis.verdict, diagnosis.rule_out) == ("intact", ("through crack", "back-face crack"))


@pytest.mark.slow
def test_a_curved_skin_under_pressure_with_a_loaded_fastener_is_intact(tmp_path):
    sheet = Sheet(view=40, wall=2, modulus=70e3, strain=1.2e-3, curvatures=(1 / 150, 0), pressure=0.5, fasteners=1)
    skin = sheet.twin(tmp_path, np.random.default_rng(0))
    diagnosis = inspected(written(tmp_path, twin=sheet.patch(), actual=skin, share=1.0, departure=0)).diagnosis
    assert diagnosis.verdict == "intact" and "A patch cannot show" in said(diagnosis)


@pytest.mark.slow
def test_a_pocket_is_found_with_no_outline_fixture_or_load(tmp_path):
    [finding] = inspected(written(tmp_path, [POCKET], PATCH, plate())).diagnosis.findings
    assert finding.defect.center == pytest.approx(POCKET.center, abs=0.6)


def test_a_pocket_along_most_of_a_bar_is_not_taken_for_forces_on_its_sides(tmp_path):
    pocket = Defect("rectangle", (0.5, 1.0, 0.0), (7.0, 36.0), (1.8, 3.0))
    diagnosis = inspected(written(tmp_path, [pocket], PATCH, twin_of(element_size=1.5)), model="none").diagnosis
    assert diagnosis.verdict == "damaged"
    assert overlap([finding.defect for finding in diagnosis.findings], [pocket]) > 0.7


@pytest.mark.slow
@pytest.mark.parametrize(("size", "is_intact"), [((3.0, 12.0), True), ((10.0, 1.5), False)])
def test_a_slot_along_the_load_is_a_hole_but_one_across_it_may_be_a_crack(tmp_path, size, is_intact):
    bar = twin_of(STRIP | {"width": 20.0, "holes": [{"shape": "rectangle", "center": (0, 0), "size": size}]})
    diagnosis = inspected(written(tmp_path, twin=PATCH, actual=bar, departure=0), model="none").diagnosis
    assert (diagnosis.verdict == "intact") == is_intact
