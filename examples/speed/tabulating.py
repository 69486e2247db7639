"""The figures as Markdown. What has not been measured is left out."""

import os
import platform
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

Row = Sequence[str]
GROWTH, FACTORISATION_GROWTH = 12, 30
SLIGHT = 20.0  # MB: smaller peaks are the allocator's doing, and are counted as this much in a ratio
STAGES = {
    "read_inspection": "`read_inspection`",
    "measure": "`measure`",
    "build_twin": "`build_twin`",
    "register": "`register`",
    "compare": "`compare`",
    "scan_of": "`scan_of`",
    "_locate": "`Locator`",
    "examine": "`judge`",
    "write_folder": "`write_folder`",
    "save": "`SqlStore.save`",
}
FACTORISING = ("build_twin",)
LIMITS = {
    "fine_coupon": "The bundled coupon in 0.25 mm elements",
    "large_mesh": "A mesh of 132,000 nodes",
    "large_panel": "A panel of 37,800 cells",
}
PEER_FORMS = {
    "own": "shm",
    "default": "PhysicsNeMo, as it comes",
    "shallow": "with one hidden layer in each MLP, as ours has",
    "split": "and with `do_concat_trick`",
}


def markdown(figures: dict[str, Any], clock: str) -> str:
    return "\n\n".join(filter(None, _Tables(figures, clock).parts()))


def _table(title: str, header: str, rows: Iterable[Row]) -> str:
    lines = [f"| {' | '.join(row)} |" for row in rows]
    head = [f"### {title}", "", f"| {header} |", "|" + "---|" * (header.count("|") + 1)]
    return "\n".join([*head, *lines]) if lines else ""


def _met(*conditions: bool) -> str:
    return "yes" if all(conditions) else "**no**"


def _machine() -> str:
    processor = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text()) or [platform.machine()]
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    return f"{os.cpu_count()} cores of {processor[0]}, {memory:.0f} GB, Linux, Python {platform.python_version()}"


class _Tables:
    def __init__(self, figures: dict[str, Any], clock: str) -> None:
        self.figures, self.clock = figures, clock

    def parts(self) -> list[str]:
        return [
            f"Measured on {_machine()}, in {self.clock} seconds.",
            _table("Targets", "Work | Target | shm | Beside | Ratio | Met", self.targets()),
            _table("Accuracy against time, on one coupon", "Model | Unknowns | Error, µm | Time", self.ladder()),
            _table("MeshGraphNet", "Network | Parameters | Training step | Inference", self.networks()),
            _table("Stages", "Stage | Usual | 10× points | 10× frames | 10× nodes", self.stages()),
            _table("Commands", "Command | Usual | Ten times the | Then", self.commands()),
        ]

    def seconds(self, cost: dict[str, float]) -> str:
        value = cost[self.clock]
        return f"{value:.{3 if value < 0.1 else 2 if value < 1 else 1}f} s"

    def cell(self, cost: dict[str, float]) -> str:
        return f"{self.seconds(cost)}, {cost['megabytes']:,.0f} MB"

    def ratio(self, one: dict[str, float], other: dict[str, float]) -> float:
        return one[self.clock] / other[self.clock]

    def matching(self, twin: str) -> Any:
        """The coarsest of CalculiX's meshes that is as accurate."""
        solved = self.figures["calculix"]
        return next(mesh for mesh in solved["meshes"] if mesh["error"] <= solved[twin]["error"])

    def faster(self, work: str, times: int, own: Any, peer: Any, name: str, also: str = "", holds: bool = True) -> Row:
        ratio, show = self.ratio(peer, own), self.cell if also else self.seconds
        target = f"≥ {times}× faster{also}"
        return work, target, show(own), f"{name}: {show(peer)}", f"{ratio:.1f}×", _met(ratio >= times, holds)

    def targets(self) -> Iterator[Row]:
        solved, fem, networks, coupon, panel, batch, film = map(
            self.figures.get, ("calculix", "scikit-fem", "networks", "coupon", "panel", "batch", "lock-in")
        )
        if solved:
            work = "One damaged coupon simulated, at the same surface accuracy"
            for twin, name in (("plain", work), ("corrected", "with the pocket's length corrected")):
                yield self.faster(name, 50, solved[twin]["cost"], self.matching(twin)["cost"], "CalculiX")
        if fem:
            work = f"Twin assembled and solved, {fem['unknowns']:,} unknowns"
            yield self.faster(work, 5, fem["own"], fem["peer"], "scikit-fem")
        for step, name in (("training", "training step"), ("inference", "inference")) if networks else ():
            own, peer = (self.figures["networks"][form][step] for form in ("own", "default"))
            lean = own["megabytes"] <= peer["megabytes"]
            yield self.faster(f"MeshGraphNet {name}", 2, own, peer, "PhysicsNeMo", ", in no more memory", lean)
        if coupon and solved:
            own, converged, matching = coupon["cost"], solved["meshes"][-1], self.matching("corrected")
            for work, mesh, name in (
                ("`shm run`, 35 frames and a scan, cold", converged, "converged"),
                ("the same, beside a coarser mesh", matching, "as accurate as the corrected twin"),
            ):
                ratio, beside = self.ratio(mesh["cost"], own), f"CalculiX once, {name}: {self.seconds(mesh['cost'])}"
                met = _met(ratio > 1, own[self.clock] < 11, own["megabytes"] < 1500)
                yield work, "faster, about 10 s, under 1.5 GB", self.cell(own), beside, f"{ratio:.1f}×", met
        if coupon and panel:
            own, ratio = panel["cost"], self.ratio(panel["cost"], coupon["cost"])
            target, met = "≤ 2× the coupon's time, under 3 GB", _met(ratio <= 2, own["megabytes"] < 3000)
            yield "`shm run` on the panel, cold", target, self.cell(own), "the coupon", f"{ratio:.1f}×", met
        if coupon and batch:
            for workers, name in (("2", "two workers, the default"), ("1", "one process")):
                work = f"Each further inspection in a batch: {name}"
                yield self.faster(work, 3, batch[workers], coupon["cost"], "a cold run")
        if film:
            work, lean = "Lock-in of 2,000 frames of 640 × 512", film["own"]["megabytes"] < 1000
            yield self.faster(work, 2, film["own"], film["peer"], "FFT", ", under 1 GB", lean)
        if cracks := self.figures.get("cracks"):
            own, peer = cracks["own"], cracks["peer"]
            errors = "; ".join(f"{one['tip_error']:.2f} mm, K {one['k_error']:.1%}" for one in (own, peer))
            work = f"A stage of a growing crack (errors: {errors})"
            yield self.faster(work, 2, own["cost"], peer["cost"], "CrackPy")
        yield from self.watch_targets()
        yield from self.growth_targets()
        for name, own in self.figures.get("limits", {}).items():
            work, refused = f"{LIMITS[name]}, under 6 GB", "GB of memory" in own["said"]
            said = "refused" if refused else own["said"]
            met = _met(own["cost"][self.clock] < 15 if refused else ": DAMAGED" in own["said"])
            yield work, "a verdict, or a quick refusal", f"{said} after {self.seconds(own['cost'])}", "", "", met

    def watch_targets(self) -> Iterator[Row]:
        for kind, own in self.figures.get("watch", {}).items():
            work, ratio = f"`shm watch`, last file to verdict: {kind}", self.ratio(own["cold"], own["median"])
            times = f"{self.seconds(own['median'])}; slowest {self.seconds(own['slowest'])}"
            beside, met = f"a cold run: {self.seconds(own['cold'])}", _met(ratio > 4, own["median"][self.clock] < 1.5)
            yield work, "about 1 s, ≥ 4× faster", times, beside, f"{ratio:.1f}×", met

    def growth_targets(self) -> Iterator[Row]:
        if not (stages := self.figures.get("stages")):
            return
        for size in ("points", "frames", "nodes"):
            pairs = {STAGES[name]: (stages["nothing"][name], stages[size][name]) for name in STAGES}
            if size == "frames" and (film := self.figures.get("lock-in")):
                pairs["lock-in"] = (film["short"], film["own"])
            factorising = {STAGES[name]: pairs.pop(STAGES[name]) for name in FACTORISING if size == "nodes"}
            yield self.growth(f"Ten times the {size}: the worst stage", pairs, GROWTH)
            if size == "nodes":
                small, large = pairs["`judge`"]
                ratio = self.ratio(large, small)
                met = _met(ratio <= 10, large["megabytes"] < 2048)
                yield (
                    "and `judge`",
                    "≤ 10× the time, under 2 GB",
                    self.cell(large),
                    self.cell(small),
                    f"{ratio:.1f}×",
                    met,
                )
            if factorising:
                yield self.growth("and building the twin", factorising, FACTORISATION_GROWTH)

    def growth(self, work: str, pairs: dict[str, Any], limit: int) -> Row:
        times = {name: self.ratio(large, small) for name, (small, large) in pairs.items()}
        peaks = {name: large["megabytes"] / max(small["megabytes"], SLIGHT) for name, (small, large) in pairs.items()}
        (time, slowest), (peak, largest) = (max(zip(some.values(), some)) for some in (times, peaks))
        own, ratio = f"time: {slowest}; memory: {largest}", f"{time:.1f}×; {peak:.1f}×"
        return work, f"≤ {limit}× the time and memory", own, "the usual size", ratio, _met(max(time, peak) <= limit)

    def ladder(self) -> Iterator[Row]:
        if solved := self.figures.get("calculix"):
            models = {"The twin": solved["plain"], "with the pocket's length corrected": solved["corrected"]}
            models |= {f"CalculiX, {mesh['size']} mm at the pocket": mesh for mesh in solved["meshes"]}
            for name, model in models.items():
                error = f"{model['error']:.3f}" if model["error"] else "reference"
                yield name, f"{model['unknowns']:,}", error, self.seconds(model["cost"])
            yield "The twin with no pocket, for scale", "", f"{solved['signal']:.3f}", ""

    def networks(self) -> Iterator[Row]:
        for form, name in PEER_FORMS.items() if "networks" in self.figures else ():
            own = self.figures["networks"][form]
            yield name, f"{own['parameters']:,}", self.cell(own["training"]), self.cell(own["inference"])

    def stages(self) -> Iterator[Row]:
        for stage, name in STAGES.items() if "stages" in self.figures else ():
            yield name, *(self.cell(size[stage]) for size in self.figures["stages"].values())
        if film := self.figures.get("lock-in"):
            yield "Lock-in, from 200 frames", self.cell(film["short"]), "", self.cell(film["own"]), ""

    def commands(self) -> Iterator[Row]:
        for name, own in self.figures.get("commands", {}).items():
            usual, *larger = map(self.cell, own["costs"])
            yield f"`shm {name}`", usual, own["larger"], "".join(larger)
