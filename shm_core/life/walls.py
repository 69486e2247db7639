"""When a wall that thins steadily reaches the least that is allowed."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date, datetime, timedelta

import numpy as np

from shm_core.life.records import Life
from shm_core.records import Z95, Array, Measure, Occasion

RATE_SPREAD = 0.25  # of ln(rate): assumed, for how far corrosion to come departs from the mean so far
FARTHEST = 365_250  # days

NO_LIMIT = "State the least wall that is allowed, with --least-wall."
NO_RATE = "Its rate needs two sizings with different dates, each typed as `measured_at`."


def wall_life(life: Life, sizings: Sequence[tuple[Occasion, Measure]], least: float | None) -> Life:
    """`life` with the date on which a measure that worsens downward reaches `least`."""
    now, present = sizings[-1][0].measured_at, sizings[-1][1]
    dated = [(occasion.measured_at, m.value, m.error) for occasion, m in sizings if occasion.dated and m.error]
    life = replace(life, size=present.value, critical_size=least, measured=dated)
    if least is None:
        return replace(life, missing=NO_LIMIT)
    safe = present.value - Z95 * (present.error or 0) if present.bound is None else present.bound
    if safe <= least:
        life = replace(
            life, notes=(*life.notes, f"Its safe bound, {safe:.3g} {present.unit}, is at the limit already.")
        )
    if present.value <= least:
        return replace(
            life, limit_date=now.date(), limit_date_interval=(now.date(), now.date()), limited_by="least wall"
        )
    if len({when for when, _, _ in dated}) < 2 or not sizings[-1][0].dated:
        return replace(life, missing=NO_RATE)

    days = np.array([(when - now) / timedelta(days=1) for when, _, _ in dated])
    rate, error = _rate(days, *np.array([point[1:] for point in dated]).T)
    fastest = (max(rate, 0) + Z95 * error) * np.exp(Z95 * RATE_SPREAD)
    slowest = (rate - Z95 * error) * np.exp(-Z95 * RATE_SPREAD)
    earliest = _after(now, max(safe - least, 0), fastest) or now.date() + timedelta(days=FARTHEST)
    latest = _after(now, present.value + Z95 * (present.error or 0) - least, slowest)
    likely = _after(now, present.value - least, rate) if slowest > 0 else None
    note = f"It loses {365.25 * rate:.2g} ± {365.25 * Z95 * error:.2g} {present.unit} a year, which is taken to go on."
    if slowest <= 0:
        note = "No loss has been measured between the inspections, so only the earliest date can be given."
    life = replace(life, limit_date=likely, limit_date_interval=(earliest, latest), limited_by="least wall")
    ends = [day and datetime.combine(day, now.timetz()) for day in (earliest, likely, latest)]
    foreseen = [(now, now, now, present.value), (ends[0], ends[1], ends[2], least)]
    return replace(life, notes=(*life.notes, note), foreseen=foreseen)


def _rate(days: Array, values: Array, errors: Array) -> tuple[float, float]:
    """The loss a day by weighted least squares, and its error, which grows if the points scatter about the line."""
    line, covariance = np.polyfit(days, values, 1, w=1 / errors, cov="unscaled")
    misfit = (((np.polyval(line, days) - values) / errors) ** 2).sum() / max(len(days) - 2, 1)
    return -float(line[0]), float(np.sqrt(covariance[0, 0] * max(misfit, 1)))


def _after(start: datetime, margin: float, rate: float) -> date | None:
    return (start + timedelta(days=margin / rate)).date() if margin < rate * FARTHEST else None
