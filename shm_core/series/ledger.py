"""What has become of each stage. It is written after the stage's own files and the history, so it is never ahead."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from shm_core import archive
from shm_core.errors import InputError, reading
from shm_core.io.atomic import plain, replace_file
from shm_core.records import Result
from shm_core.report import findings, wording

FORMAT = 1
FILE_NAME = "series.json"


@dataclass(frozen=True)
class Entry:
    """One stage. If it has an `error` and a verdict, only the history failed."""

    stage: str
    folder: Path
    stamp: str  # of its files and the method, to tell when it must be done again
    error: str | None = None
    asset: str | None = None
    measured_at: str | None = None
    cycles: int | None = None
    verdict: str | None = None
    headline: str = ""
    reasons: Sequence[str] = ()
    findings: Sequence[dict[str, Any]] = field(default_factory=list)

    @classmethod
    def of(cls, stage: str, folder: Path, stamp: str, result: Result, error: str | None = None) -> "Entry":
        diagnosis, occasion = result.diagnosis, result.occasion
        return cls(
            stage,
            folder,
            stamp,
            error,
            asset=result.asset,
            measured_at=occasion.measured_at.isoformat(),
            cycles=occasion.cycles,
            verdict=diagnosis.verdict,
            headline=wording.headline(result),
            reasons=[*wording.cautions(result), *diagnosis.reasons],
            findings=plain([_finding(index, result) for index in range(len(diagnosis.findings))]),
        )

    def result(self) -> Result:
        return archive.read(self.folder)


def _finding(index: int, result: Result) -> dict[str, Any]:
    finding, changes = result.diagnosis.findings[index], wording.changes_of(index, result)
    measures = [{"name": m.name, "value": m.value, "unit": m.unit, "error": m.error} for m in finding.measures]
    return {
        "label": changes[0].label if changes else str(index + 1),
        "status": changes[0].status if changes else None,
        "kind": findings.title(finding),
        "size": wording.leading_measure([finding]),
        "measures": measures,
        "k": {name: tip.k for name, tip in findings.named_tips(finding).items()},
    }


def read(out: Path) -> dict[str, Entry]:
    if not (path := out / FILE_NAME).exists():
        return {}
    try:
        with reading(path):
            document = json.loads(path.read_bytes())
        if document["format"] > FORMAT:
            raise InputError(path, "was written by a newer version of shm")
        return {row["stage"]: Entry(**row | {"folder": out / row["folder"]}) for row in document["stages"]}
    except (ValueError, LookupError, TypeError) as error:
        raise InputError(path, "is not the summary of a series; remove it, or choose another --out") from error


def write(out: Path, entries: Sequence[Entry]) -> None:
    rows = ",\n".join(json.dumps(vars(entry) | {"folder": entry.folder.name}) for entry in entries)
    replace_file(out / FILE_NAME, f'{{"format": {FORMAT}, "stages": [\n{rows}\n]}}\n'.encode())
