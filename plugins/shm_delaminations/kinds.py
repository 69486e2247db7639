"""Delaminations, debonds and impact damage as kinds of damage. They differ in where their splits may lie."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from shm_core.damage import DamageKind, Indication, KindScan, Wall, disturbed
from shm_core.records import Array, Coverage, Defect, Finding, Sites, Split
from shm_core.twin import Twin
from shm_core.twin.laminate import bodies
from shm_core.twin.laminate.layup import Layup
from shm_core.twin.laminate.nests import Member
from shm_core.twin.laminate.shell import Shell
from shm_core.twin.laminate.splits import WIDEST
from shm_delaminations import sensitivity
from shm_delaminations.barriers import in_the_way
from shm_delaminations.draws import draw_nest
from shm_delaminations.fit import GROWTH
from shm_delaminations.forms import (
    CENTER,
    CORE,
    LOG_DIAMETER,
    LOSS,
    LOSS_SPREAD,
    LOSSES,
    OVALITY,
    Form,
    Impact,
    OneSplit,
)
from shm_delaminations.hypothesis import Suspect
from shm_delaminations.probes import NestProbes, Pattern
from shm_delaminations.sightings import sightings

MOST_PROBED = 7  # interfaces of a laminate, shared between a sandwich's skins
FEW_PROBES = 1.5  # times its own score, that a probe stands for
BEYOND_PROBES = 6.0  # no defect that the twin can carry scores more than this many times the strongest probe
TOO_WIDE = 2.5  # times a probe's lead: a disturbed area so wide may have taken in the laminate's unevenness


class _Kind(DamageKind):
    """What the three share."""

    resembles = ("delamination", "debond", "impact damage")

    def choices(self, layup: Layup) -> list[Form]:
        """Every form that it may take, in order of depth."""
        raise NotImplementedError

    def probed(self, layup: Layup, skins: int) -> list[list[Pattern]]:
        """For each of the skins that have sites, what is tried under them."""
        raise NotImplementedError

    def nearest(self, layup: Layup, span: tuple[int, int]) -> Form:
        """The form that best suits a sign of damage at some depth."""
        raise NotImplementedError

    def applies(self, twin: Twin) -> bool:
        return bool(twin.layup and self.choices(twin.layup))

    def probes(self, wall: Wall) -> NestProbes:
        return NestProbes(wall, self.probed(_shell(wall.twin).layup, wall.twin.skins))

    def _suspect(self, shell: Shell, span: tuple[int, int], center: Array, diameter: float) -> Suspect:
        form, choices = self.nearest(shell.layup, span), tuple(self.choices(shell.layup))
        diameter = float(np.clip(diameter, 3 * shell.size, WIDEST * shell.size))
        return Suspect(shell=shell, choices=choices, form=form, guess=form.start(center, diameter))

    def leads(self, scan: KindScan, site: int, probe: int) -> list[Suspect]:
        probes, score = _probes(scan), scan.scores[site, probe]
        if score > BEYOND_PROBES * scan.sensitivity[site].max():
            return []
        shell, comparison = probes.splits.shell, scan.comparison
        if in_the_way(comparison):  # heat shows every depth in the same shape, so the strength must choose
            probe = int(np.minimum(scan.scores[site], FEW_PROBES * scan.sensitivity[site]).argmax())
        nest = probes.nest(site, probe)
        strength = np.clip(scan.scores[site, probe] / scan.sensitivity[site, probe], 0.2, 3)
        diameter = nest.outline.trace() * strength ** (1 / GROWTH)
        probed = self._suspect(shell, nest.spans[0], nest.center, diameter)
        if not in_the_way(comparison) or not (extent := disturbed(comparison, scan.whole.match, shell, nest.center)):
            return [probed]
        plain = replace(self._suspect(shell, nest.spans[0], *extent), is_plain=True)
        return [plain] if extent[1] < TOO_WIDE * diameter else [probed, plain]

    def like(self, defect: Defect, scan: KindScan) -> list[Suspect]:
        """In the outline of any split, with an impact's plies only a little cracked; otherwise if a probe agrees."""
        if isinstance(defect, Split):
            lead = self._resumed(defect, scan.comparison.twin)
            lead.guess[LOSSES] -= LOSS_SPREAD
            return [lead]
        site = int(np.linalg.norm(scan.sites.positions - defect.place, axis=1).argmin())
        probe = int(scan.scores[site].argmax())
        return self.leads(scan, site, probe) if defect.has_depth and scan.scores[site, probe] > scan.worth_a_fit else []

    def proposed(self, indication: Indication, scan: KindScan) -> Suspect:
        """On the ellipse of the same area and moments, at the likeliest depth."""
        box, shell = indication.box, _shell(scan.comparison.twin)
        profile = indication.mean(indication.damage.probability)
        depth = indication.wall * (np.average(range(len(profile)), weights=profile**2) + 0.5) / len(profile)
        lead = self._resumed(replace(box, depth=(depth, depth)), scan.comparison.twin)
        lead.guess[LOG_DIAMETER] += np.log(4 / np.pi) / 2
        plan = shell.plan(scan.sites.positions) - lead.guess[CENTER]
        moments = indication.mean(plan[:, :, None] * plan[:, None]) + scan.sites.spacing**2 / 4 * np.eye(2)
        variances, axes = np.linalg.eigh(moments)
        (across, askew), (_, along) = axes * np.log(variances) / 2 @ axes.T
        lead.guess[OVALITY] = (across - along) / 2, askew
        return replace(lead, is_plain=in_the_way(scan.comparison))

    def unfitted(self, hypothesis: Suspect, scan: KindScan) -> Finding:
        return hypothesis.unfitted(scan.family)

    def draw(self, twin: Twin, sites: Sites, rng: np.random.Generator) -> list[Defect]:
        return draw_nest(_shell(twin), sites, self.choices(_shell(twin).layup), rng)

    def _resumed(self, defect: Defect, twin: Twin) -> Suspect:
        shell = _shell(twin)
        center, diameter = shell.plan(np.array(defect.place)), float(np.sqrt(np.prod(defect.size)))
        return self._suspect(shell, bodies.span_of(shell, defect), center, diameter)

    def _round(self, wall: Wall, site: int, size: float, form: Form) -> Sequence[Defect]:
        shell = _shell(wall.twin)
        guess = form.start(shell.plan(wall.sites.positions[site]), min(size, WIDEST * shell.size))
        return Suspect(shell=shell, choices=(form,), form=form, guess=guess).defects


class _OneSplit(_Kind):
    name = ""
    fading = ""  # a clause on the depths at which it hardly slides

    def planes(self, layup: Layup) -> list[int]:
        raise NotImplementedError

    def judged(self, layup: Layup) -> list[int]:
        """The planes that its detectable size speaks of."""
        return self.planes(layup)

    def where(self, layup: Layup) -> str:
        """Those in words."""
        return "at whichever depth shows least"

    def choices(self, layup: Layup) -> list[Form]:
        return [OneSplit(plane) for plane in self.planes(layup)]

    def probed(self, layup: Layup, skins: int) -> list[list[Pattern]]:
        """With sites on one face of a sandwich, both skins lie under them."""
        planes, core = self.planes(layup), layup.sections[0].stop
        sides = [[own for own in planes if own > core], [own for own in planes if own <= core]]
        groups = [own or planes for own in sides] if skins == 2 else [planes]
        count = min(max(map(len, groups)), MOST_PROBED // skins)
        spread = [np.take(own, np.linspace(0, len(own) - 1, count).round().astype(int)).tolist() for own in groups]
        return [[(Member((plane, plane)),) for plane in own] for own in spread]

    def nearest(self, layup: Layup, span: tuple[int, int]) -> Form:
        return OneSplit(min(self.planes(layup), key=lambda plane: abs(plane - span[0])))

    def sightings(self, scan: KindScan) -> Iterator[list[Suspect]]:
        shell = _shell(scan.comparison.twin)
        for own in sightings(scan, shell, self.planes(shell.layup)) if in_the_way(scan.comparison) else ():
            lead = self._suspect(shell, (own.plane, own.plane), own.center, own.diameter)
            lead.guess[OVALITY] = own.ovality
            yield [replace(lead, is_plain=True)]

    def coverage(self, scan: KindScan) -> Coverage:
        probes = _probes(scan)
        layup, asked = probes.splits.shell.layup, scan.comparison.twin.spec.defects
        sizes, planes = sensitivity.smallest(scan, probes), self.judged(layup)
        judged = np.isin([[own[0].span[0] for own in skin] for skin in probes.patterns], planes)
        # In a sandwich the core would fail before a split within a skin showed, so that is no bar unless asked for.
        could_show = (
            len(layup.sections) == 1 or planes == layup.bonds or (asked and self.name in (asked.rule_out or ()))
        )
        return scan.coverage(
            (np.where(judged.repeat(len(probes.places), axis=0), sizes, 0)).max(axis=1),
            f"a round {self.name}, {self.where(layup)}",
            measure="diameter",
            limit=f"A {self.name} shows by sliding, so only where the wall carries a shear across it{self.fading}.",
            remedy=sensitivity.remedy(scan, probes, planes),
            figures=sensitivity.by_depth(probes, sizes),
            excited=None if could_show else np.zeros(len(sizes), bool),
        )

    def reference(self, wall: Wall, site: int, size: float, rng: np.random.Generator) -> Sequence[Defect]:
        probed = self.probed(_shell(wall.twin).layup, wall.twin.skins)
        own = probed[site * len(probed) // len(wall.sites.areas)]
        return self._round(wall, site, size, OneSplit(own[rng.integers(len(own))][0].span[0]))

    def resume(self, defect: Defect, scan: KindScan) -> Suspect | None:
        shell = _shell(scan.comparison.twin)
        is_own = isinstance(defect, Split) and bodies.span_of(shell, defect)[0] in self.planes(shell.layup)
        return self._resumed(defect, scan.comparison.twin) if is_own else None


class Delaminations(_OneSplit):
    name = "delamination"
    fading = "; that fades towards each face, and in a sandwich lies almost wholly in the core"

    def planes(self, layup: Layup) -> list[int]:
        return [
            plane for plane in range(1, len(layup.laminae)) if plane not in layup.bonds and layup.laminae[plane].ply
        ]

    def judged(self, layup: Layup) -> list[int]:
        """No load shears a plane beside a face much, so these are the ones in the middle half of the wall."""
        planes = self.planes(layup)
        middle = [plane for plane in planes if abs(layup.planes[plane] / layup.thickness + 0.5) < 0.251]
        return middle if middle and len(layup.sections) == 1 else planes

    def where(self, layup: Layup) -> str:
        planes = self.judged(layup)
        if planes == self.planes(layup):
            return super().where(layup)
        return f"at whichever depth between plies {planes[0]} and {planes[-1] + 1} shows least"


class Debonds(_OneSplit):
    name = "debond"

    def planes(self, layup: Layup) -> list[int]:
        return layup.bonds


class Impacts(_Kind):
    def choices(self, layup: Layup) -> list[Form]:
        """Struck on the inner face, and on the outer."""
        top, inner, outer = len(layup.laminae), layup.sections[0].stop, layup.sections[-1].start
        if len(layup.sections) > 1:
            return [Impact(0, inner, inner), Impact(top, outer, outer)]
        return [Impact(0, top, top - 1), Impact(top, 0, 1)] if top > 1 else []

    def looks_for(self, twin: Twin) -> tuple[str, ...]:
        return ("impact damage",)

    def probed(self, layup: Layup, skins: int) -> list[list[Pattern]]:
        """Through a whole skin; and with no core to keep the wall straight, through either half."""
        spans = [(layup.sections[skin].start, layup.sections[skin].stop) for skin in layup.skins]
        if len(spans) == 1:
            inner, outer = (Member(span, CORE, 1 - LOSS) for span in bodies.bands(*spans[0], 2))
            return [[(inner, outer), (inner,), (outer,)]]
        patterns: list[Pattern] = [(Member(span, CORE, 1 - LOSS),) for span in spans]
        return [[own] for own in patterns] if skins == 2 else [patterns]

    def nearest(self, layup: Layup, span: tuple[int, int]) -> Form:
        inner, outer = self.choices(layup)
        return inner if len(layup.sections) > 1 and span[1] <= layup.sections[0].stop else outer

    def coverage(self, scan: KindScan) -> Coverage:
        probes = _probes(scan)
        sizes, layup = sensitivity.smallest(scan, probes), probes.splits.shell.layup
        hidden = len(layup.skins) > scan.comparison.twin.skins
        return scan.coverage(
            sizes[:, 0],
            f"a round impact, by plies that have lost {LOSS:.0%} of their stiffness over {CORE:.0%} of its diameter",
            measure="diameter",
            limit="Impact damage is ruled out only in the skin that was measured." * hidden,
            figures={"usual smallest in the other skin": float(np.median(sizes[:, 1]))} if hidden else {},
        )

    def reference(self, wall: Wall, site: int, size: float, rng: np.random.Generator) -> Sequence[Defect]:
        choices = self.choices(_shell(wall.twin).layup)
        skin = site * 2 // len(wall.sites.areas) if wall.twin.skins == 2 else rng.integers(2)
        return self._round(wall, site, size, choices[1 - skin])

    def resume(self, defect: Defect, scan: KindScan) -> Suspect | None:
        is_own = type(defect) is Defect and defect.stiffness > 0 and not defect.ply
        return self._resumed(defect, scan.comparison.twin) if is_own else None


def _shell(twin: Twin) -> Shell:
    assert twin.splits
    return twin.splits.shell


def _probes(scan: KindScan) -> NestProbes:
    assert isinstance(scan.probes, NestProbes)
    return scan.probes
