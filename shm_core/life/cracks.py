"""How many cycles a crack has left, until its K reaches the toughness or the net section yields."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np

from shm_core.history.sizing import DEVIATIONS
from shm_core.life.growth import Interval, Sizing, is_open, reconciled
from shm_core.life.law import USUAL_M, Law, has_grown, infer
from shm_core.life.records import Life, Rate
from shm_core.life.service import Block, Loading, loads_of
from shm_core.records import Array, Result

CHANCES = 2  # inspections within the lower bound of the life, so that one of them may miss
USUAL_WALKER = 0.5
# mm a cycle at half the toughness. Metals are faster by far, and a c in metres a cycle is slower.
SLOWEST_CREDIBLE = 5e-6

NO_TOUGHNESS = "The twin has no [material.fatigue] with a `toughness`. Add it, and run the last inspection again."
NO_LAW = (
    "No growth law is stated, and none can be fitted. Give `c` and `m` in [material.fatigue], or inspect a crack "
    "twice with `cycles`, far enough apart that it grows measurably."
)
SHUT = (
    "The inspection's load does not open this crack, so its K is not known. Inspect it under the load that drives it."
)
TOO_SLOW = "The stated law is far too slow for a metal. Is `c` in metres a cycle? It must be in mm, with K in MPa√m."


@dataclass(frozen=True)
class Duty:
    """What a part is made of, and what it has to bear."""

    latest: Result
    service: Sequence[Block]  # between the inspections; if empty, the load of the one that ends each interval
    future: Sequence[Block]  # if empty, the load of the last sizing

    @property
    def material(self) -> Mapping[str, Any]:
        return self.latest.twin.get("material") or {}

    @property
    def fatigue(self) -> Mapping[str, Any]:
        return self.material.get("fatigue") or {}

    def loading(self, blocks: Sequence[Block], sizing: Sizing, default: Sizing) -> Loading:
        named = self.latest if blocks else default.result
        return Loading.of(blocks or [Block()], sizing.result, named, self.fatigue.get("walker", USUAL_WALKER))


def crack_life(life: Life, sizings: Sequence[Sizing], duty: Duty, cycles_now: int | None) -> Life:
    """`life` with the prediction for a crack that was sized so, the last time as it is now."""
    intervals, present = reconciled(_intervals(sizings, duty), sizings[-1])
    fatigue = duty.fatigue
    rough_m = fatigue.get("m") or USUAL_M
    counted = [(s.result.occasion.cycles, s.length, s.length_error) for s in sizings]
    life = replace(
        life,
        size=present.length,
        rates=_rates(intervals, duty, rough_m),
        measured=[point for point in counted if point[0] is not None],
    )
    if missing := _missing(present, intervals, fatigue):
        return replace(life, missing=missing)

    loading = duty.loading(duty.future, present, present)
    ahead = present.k(present.lengths).max(axis=0) * np.exp(loading.log_power(rough_m) / rough_m)
    seen = np.concatenate([interval.delta_k(rough_m) for interval in intervals] or [ahead[:1]])
    likely, law = infer(intervals, present, float(np.exp(np.log(seen).mean())), fatigue.get("c"), fatigue.get("m"))
    m = float(likely.m[0])

    end, limit = _end(present, loading, duty)
    then = present.result.occasion.cycles
    spent = 0.0 if then is None or cycles_now is None else max(cycles_now - then, 0)
    # Cycles of past service count as so many of the future load, by the ratio of their mean ΔK^m.
    spent *= np.exp(duty.loading(duty.service, present, present).log_power(m) - loading.log_power(m))
    ends = _end_lengths(present, loading, duty, law.k_offset)
    low, high = (np.quantile(_cycles_to(ends, present, loading, law), [0.025, 0.975]) - spent).clip(0)
    remaining = np.clip(_cycles_to(np.array([end]), present, loading, likely)[0] - spent, low, high)
    ahead = ahead[: max(present.lengths.searchsorted(end, "right"), 1)]
    # A patch grows its crack as if the view were the whole part. What lies around that would bear some of the load.
    closed = bool(limit) and present.result.is_of_whole_part
    life = replace(
        life,
        remaining_cycles=round(remaining),
        remaining_cycles_interval=(math.floor(low), math.ceil(high) if closed else None),
        is_lower_bound=not closed,
        critical_size=end if limit else None,
        limited_by=limit or present.outlook.ends_at,
        inspect_within=math.floor(low / CHANCES),
        inspect_by_cycle=None if cycles_now is None else cycles_now + math.floor(low / CHANCES),
        c=math.exp(likely.log_c[0]),
        m=m,
        delta_k_seen=(float(seen.min()), float(seen.max())) if has_grown(intervals) else None,
        delta_k_ahead=(float(ahead.min()), float(ahead.max())),
        foreseen=_foreseen(present, loading, law, end, then or 0),
    )
    return replace(life, notes=(*life.notes, *_notes(life, sizings, intervals, duty)))


def _missing(present: Sizing, intervals: Sequence[Interval], fatigue: Mapping[str, Any]) -> str | None:
    if not fatigue:
        return NO_TOUGHNESS
    if not is_open(present.outlook)[0]:
        return SHUT
    if has_grown(intervals):
        return None
    if not fatigue.get("c"):
        return NO_LAW
    return TOO_SLOW if fatigue["c"] * (fatigue["toughness"] / 2) ** fatigue["m"] < SLOWEST_CREDIBLE else None


def _intervals(sizings: Sequence[Sizing], duty: Duty) -> list[Interval]:
    counted = [(s, s.result.occasion.cycles) for s in sizings if is_open(s.outlook)[0]]
    return [
        Interval(
            start, end, after - before, (duty.loading(duty.service, start, end), duty.loading(duty.service, end, end))
        )
        for (start, before), (end, after) in pairwise((s, cycles) for s, cycles in counted if cycles is not None)
        if after >= before and start.form == end.form
    ]


def _rates(intervals: Sequence[Interval], duty: Duty, m: float) -> list[Rate]:
    rates, strength = [], duty.material.get("yield_strength")
    for interval in (interval for interval in intervals if interval.cycles):
        end, loading = interval.end, interval.loadings[1]
        tip_cycles = interval.cycles * end.outlook.k.shape[1]
        delta_k, ratio = float(interval.delta_k(m)[len(interval.lengths) // 2]), None
        if len(loading.ratios) == 1:
            ratio = float(loading.ratios[0])
            delta_k *= (1 - max(ratio, 0)) ** (1 - loading.walker)  # from Walker's range back to the plain one
        net_stress = end.outlook.net_stress[0] * loading.peaks.max()
        rates.append(
            Rate(
                cycles=(end.result.occasion.cycles or 0) - interval.cycles / 2,
                length=float(interval.lengths.mean()),
                delta_k=delta_k,
                stress_ratio=ratio,
                rate=interval.growth / tip_cycles,
                rate_error=interval.error / tip_cycles,
                resolved=interval.growth > DEVIATIONS * interval.error,
                elastic=bool(net_stress < strength) if strength and np.isfinite(net_stress) else None,
            )
        )
    return rates


def _reach(sizing: Sizing, values: Array, limits: Array | float) -> Array:
    """The first length at which the outlook's `values` reach each limit; inf if they never do."""
    highest = np.maximum.accumulate(sizing.along(values, sizing.lengths))
    return np.asarray(np.interp(limits, highest, sizing.lengths, right=np.inf))


def _critical_lengths(sizing: Sizing, loading: Loading, duty: Duty, k_offset: Array | float) -> dict[str, Array]:
    outlook, peak = sizing.outlook, loading.peaks.max()
    strength = duty.material.get("yield_strength") or np.inf
    return {
        "toughness": _reach(sizing, outlook.peak_k, duty.fatigue["toughness"] / peak / np.exp(k_offset)),
        "net-section yield": _reach(sizing, outlook.net_stress, strength / peak),
    }


def _end(sizing: Sizing, loading: Loading, duty: Duty) -> tuple[float, str | None]:
    """The critical length and its cause; or the end of the outlook, and None."""
    length, cause = min((float(at), why) for why, at in _critical_lengths(sizing, loading, duty, 0.0).items())
    return (length, cause) if math.isfinite(length) else (float(sizing.lengths[-1]), None)


def _end_lengths(sizing: Sizing, loading: Loading, duty: Duty, k_offsets: Array) -> Array:
    return np.minimum(*_critical_lengths(sizing, loading, duty, k_offsets).values()).clip(None, sizing.lengths[-1])


def _cycles_to(lengths: Array, sizing: Sizing, loading: Loading, law: Law) -> Array:
    """For each draw of the law (n,), the cycles to its length of `lengths` (…, n)."""
    ms, row = np.unique(law.m, return_inverse=True)
    table = sizing.exposure(loading, ms)
    place = np.interp(lengths, sizing.lengths, np.arange(len(sizing.lengths)))
    below = np.minimum(place.astype(int), len(sizing.lengths) - 2)
    exposure = table[row, below] + (place - below) * (table[row, below + 1] - table[row, below])
    # N = (1/c)·∫ d(length) / Σ ΔK^m. A crack that is longer than measured has part of that integral behind it.
    drive = np.exp(sizing.log_drive(sizing.lengths[:1], ms)[:, 0] + loading.log_power(ms))
    exposure = np.where(place > 0, exposure - law.length_offset / drive[row], 0).clip(0)
    return exposure * np.exp(law.scatter - law.log_c)


def _foreseen(sizing: Sizing, loading: Loading, law: Law, end: float, start: int) -> list[Any]:
    lengths = np.geomspace(sizing.length, end, 25)
    cycles = start + np.quantile(_cycles_to(lengths[:, None], sizing, loading, law), [0.025, 0.5, 0.975], axis=1)
    return list(zip(*cycles.tolist(), lengths.tolist()))


def _notes(life: Life, sizings: Sequence[Sizing], intervals: Sequence[Interval], duty: Duty) -> list[str]:
    notes, present, fatigue = [], sizings[-1], duty.fatigue
    if life.critical_size is None:
        notes.append(
            f"The twin follows the crack only to {present.lengths[-1]:.3g} mm, which is {present.outlook.ends_at}. "
            "It is not critical there, so the life is a lower bound."
        )
    elif life.critical_size == present.length:
        notes.append(f"The crack is critical already ({life.limited_by}). Do not load the part again.")
    elif life.is_lower_bound:
        notes.append("A patch grows the crack as if the view were the whole part, so the life is a lower bound.")
    assert life.delta_k_ahead and life.c and life.m
    ahead = "{:.3g} to {:.3g} MPa√m".format(*life.delta_k_ahead)
    if seen := life.delta_k_seen:
        if life.delta_k_ahead[1] > 1.05 * seen[1] or life.delta_k_ahead[0] < 0.95 * seen[0]:
            notes.append(
                f"Growth was seen for ΔK from {seen[0]:.3g} to {seen[1]:.3g}; the law is extrapolated over {ahead}."
            )
        if fatigue.get("c"):
            factor = life.c / fatigue["c"] * math.sqrt(seen[0] * seen[1]) ** (life.m - fatigue["m"])
            if not 2 / 3 < factor < 1.5:
                notes.append(
                    f"The crack grows {factor:.2g} times as fast as the stated law says. Check the service load."
                )
    else:
        notes.append(f"No growth has been measured, so the life rests on the stated law, for ΔK from {ahead}.")
    if not (duty.material.get("yield_strength") and np.isfinite(present.outlook.net_stress).any()):
        cause = "section is not known" if duty.material.get("yield_strength") else "material has no `yield_strength`"
        notes.append(f"Yield of the net section was not checked, because the twin's {cause}.")
    if len(intervals) < len(sizings) - 1:
        notes.append("Growth was left out where `cycles` were missing or fell, or where the crack changed its form.")
    if not duty.service and len({tuple(loads_of(sizing.result).values()) for sizing in sizings}) > 1:
        notes.append(
            "The inspections' loads differ. Each was taken as the service load before it; if not, state that load."
        )
    return notes
