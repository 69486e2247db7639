"""The numbers and short phrases that the terminal and the pages share."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any

from shm_core.records import Z95, Change, Channel, Finding, Measure, Result, Survey

SIMULATED = "The data are simulated: no real part was measured."
UNVERIFIED = "Not verified: this is the model's proposal alone, which was not checked by fitting the twin."
LOAD_UNITS = {"force": "N", "preload": "N", "shear": "N", "moment": "N·mm", "displacement": "mm", "span": "mm"}
LOAD_UNITS |= {"pressure": "MPa", "stress": "MPa"}
CHANNELS = {
    "stress sum": "The stress sum is that of the two normal stresses in the surface, which the camera reads from heat.",
    "temperature change": "The temperature change is what the load causes: most materials cool as they stretch.",
}
QUADRATURE = " in quadrature"  # ends the name of a channel that is a quarter of a cycle ahead of the one before it


def number(value: float, digits: int = 3) -> str:
    """To `digits` significant digits, with an exponent only for what is very small or very large."""
    if not math.isfinite(value):
        return "–"
    if 10**digits <= abs(value) + 0.5 < 1e9:
        return f"{value:.0f}"
    return f"{value + 0.0:.{digits}g}"


def percent(share: float) -> str:
    """Never rounds a part to none or to all."""
    if 0 < share < 0.005:
        return "under 1%"
    return "over 99%" if 0.995 <= share < 1 - 1e-9 else f"{share:.0%}"


def plus_minus(value: float, error: float | None, decimals: int = 2) -> str:
    """A value with the half-width of its 95% interval, rounded up. `error` is a standard deviation."""
    if not math.isfinite(value):
        return "–"
    text = f"{value:z.{decimals}f}"
    if not error:
        return text
    if not math.isfinite(error):
        return f"{text} (undetermined)"
    return f"{text} ± {math.ceil(Z95 * error * 10**decimals) / 10**decimals:.{decimals}f}"


def amount(measure: Measure) -> str:
    """With its interval and its unit."""
    decimals = 1 if abs(measure.value) >= 10 and measure.unit != "mm" else 2
    return f"{plus_minus(measure.value, measure.error, decimals)} {measure.unit}".strip()


def chance(probability: float) -> str:
    return "> 0.99" if probability > 0.99 else f"{probability:.2f}"


def timestamp(when: datetime) -> str:
    return f"{when:%Y-%m-%d %H:%M} UTC"


def printable(text: str) -> str:
    """With any control character spelt out, so that a terminal does not obey it."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def spaced(key: str) -> str:
    return key.replace("_", " ")


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def listed(names: Iterable[str], conjunction: str = "and") -> str:
    *first, last = names
    return f"{', '.join(first)} {conjunction} {last}" if first else last


def load(values: Mapping[str, Any]) -> str:
    """Empty where none was stated."""
    stated = {name: value for name, value in values.items() if value is not None}
    texts = {name: number(value, 5) if isinstance(value, float) else value for name, value in stated.items()}
    return ", ".join(f"{spaced(name)} {text} {LOAD_UNITS.get(name, '')}".strip() for name, text in texts.items())


def meanings(channels: Sequence[Channel]) -> str:
    """What the readings are, where their names do not say."""
    sentences = [CHANNELS[channel.name] for channel in channels if channel.name in CHANNELS]
    if channels[-1].name.endswith(QUADRATURE):
        sentences.append("The part in quadrature is a quarter of a cycle ahead of the load, and comes from conduction.")
    moves = [f"{one.name} along {'xyz'[one.axis]}" for one in channels if one.axis is not None and one.unit == "mm"]
    if moves:
        sentences.append(f"The readings are how far the surface moves: {listed(moves)}.")
    return " ".join(sentences)


def survey_name(survey: Survey) -> str:
    stated = load(survey.load)
    name = f"{survey.sensor} at {stated}" if stated else f"{survey.sensor}, with no load stated"
    return f"{name} (load case {survey.case + 1})" if survey.case else name


def headline(result: Result) -> str:
    diagnosis = result.diagnosis
    if diagnosis.verdict == "intact":
        return "no damage found in the inspected area"
    anomalies = sum(not finding.defect.has_depth for finding in diagnosis.findings)
    parts = ["this test cannot decide"] if diagnosis.verdict == "inconclusive" else []
    if len(diagnosis.findings) > anomalies:
        parts.append(counted(len(diagnosis.findings) - anomalies, "finding"))
    if anomalies:
        parts.append(counted(anomalies, "anomaly", "anomalies"))
    return "; ".join(parts)


def cautions(result: Result) -> list[str]:
    """What a reader must know before trusting any figure."""
    notes = [SIMULATED] if result.simulated else []
    if not result.diagnosis.verified:
        notes.append(UNVERIFIED)
    if not result.is_of_whole_part and relative_axes(result):
        notes.append("Positions are in the sensor's frame, which is not fixed to the part.")
    elif axes := relative_axes(result):
        notes.append(f"Positions along {listed(axes)} are relative to the measured area, not to the part.")
    return notes


def relative_axes(result: Result) -> list[str]:
    return sorted({axis for survey in result.surveys for axis in survey.pose.relative_axes})


def change_sentence(change: Change) -> str:
    text = f"{change.label}: {change.status}"
    if change.earlier and change.earlier_at:
        text += f"; {leading_measure([change.earlier, *change.earlier_others])} on {change.earlier_at:%Y-%m-%d}"
    return f"{text}. {change.doubt[0].upper()}{change.doubt[1:]}" if change.doubt else text


def leading_measure(pieces: Iterable[Finding]) -> str:
    """The one that a defect's growth is followed by, for each of its pieces."""
    leading = [one.measures[0] if one.defect.has_depth else replace(one.measures[0], error=None) for one in pieces]
    return " and ".join(f"{spaced(measure.name)} {amount(measure)}" for measure in leading)


def changes_of(index: int, result: Result) -> list[Change]:
    """Those of the defect that this finding is, or is a piece of."""
    return [change for change in result.changes if index in (change.finding, *change.others)]
