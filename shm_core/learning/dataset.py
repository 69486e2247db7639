"""Training data on disk: a folder with a recipe, and one file for each simulated part.

A part's file holds its defects' noise-free residuals and a bank of sound ones. Residuals add, so any mix of
the bank is fresh noise.
"""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cache, partial
from itertools import chain
from pathlib import Path
from typing import Any, overload

import numpy as np
from pydantic import TypeAdapter

from shm_core import defaults
from shm_core.comparison import Comparison
from shm_core.diagnosis.residual import layout_of, residuals_of
from shm_core.errors import InputError
from shm_core.io.progress import track
from shm_core.learning.recipe import CASES_PER_PART, Recipe
from shm_core.learning.tensors import load_tensors, save_tensors
from shm_core.parallel.choice import pool_of
from shm_core.records import Array, Channel, DamageMap, Defect, Layout, Residual, Sites
from shm_core.records.learning import SOLID
from shm_core.simulation.bench import Bench, damage_map_of
from shm_core.twin.fem.solver import Unstable

FORMAT = 3
SWOLLEN = 0.6  # of the scored parts, whose noise is estimated with a defect in the way, as an inspection's is
_NOT_ARRAYS = ("sites", "channels", "construction", "scored")
PIECES = ("raw", "cleaned", "scan")


@dataclass(frozen=True)
class PartCases:
    index: int
    layout: Layout
    condition: str
    defects: list[list[Defect]]
    signals: dict[str, Array]  # each of PIECES, with one row for each case
    sound: dict[str, Array]  # likewise, for each draw of the bank
    families: Mapping[Defect, str] = field(default_factory=dict)  # one that is not here is of the leading kind

    @property
    def size(self) -> int:
        """Roughly, in bytes."""
        return self.layout.noise.nbytes + sum(a.nbytes for group in (self.signals, self.sound) for a in group.values())

    def truth(self, case: int | None) -> DamageMap:
        return damage_map_of([] if case is None else self.defects[case], self.layout.sites)

    def named(self, case: int | None) -> dict[Defect, str]:
        """A case's defects, with their families."""
        leading = defaults.LEADING_KINDS[self.layout.construction != SOLID]
        return {} if case is None else {own: self.families.get(own, leading) for own in self.defects[case]}

    def residual(self, case: int | None, rng: np.random.Generator | None) -> Residual:
        """One case, or the sound part for None; with fresh noise unless `rng` is None."""
        mix = np.zeros(len(self.sound["raw"])) if rng is None else rng.normal(size=len(self.sound["raw"]))
        mix = (mix / (np.linalg.norm(mix) or 1)).astype(np.float32)
        signals = [0 if case is None else self.signals[name][case] for name in PIECES]
        return Residual(self.layout, *(s + np.tensordot(mix, self.sound[n], 1) for n, s in zip(PIECES, signals)))


def simulate_part(recipe: Recipe, index: int) -> PartCases:
    bench = recipe.bench(index)
    defects, signals, families = list[list[Defect]](), [], dict[Defect, str]()
    for drawn in recipe.cases(bench, index):
        try:
            signals.append(bench.signal(list(drawn)))
        except Unstable:  # so much is lost that the part would fold
            continue
        defects.append(list(drawn))
        families |= drawn
        if len(defects) == CASES_PER_PART:
            break
    return replace(part_cases(bench, index, defects, np.array(signals)), families=families)


def part_cases(bench: Bench, index: int, defects: list[list[Defect]], signals: Array) -> PartCases:
    """`signals` (cases, n) are what each case's defects add to the readings."""
    scan, comparison = bench.scan, bench.comparison
    if bench.is_scored and bench.rng.random() < SWOLLEN:
        values = comparison.as_drawn.readings + scan.match.left + bench.rng.choice(signals)
        # Parts may share a comparison, and what it remembers of earlier ones would change the rounding.
        scan = scan.under(Comparison(comparison.views).with_values(values).intact)
    layout = layout_of(scan, bench.is_scored)
    errors = residuals_of(scan, layout, bench.modelling_errors(8))
    sound = _stack(residuals_of(scan, layout, bench.scan.sound))
    for name, error in _stack(errors).items():
        sound[name][: len(error)] += np.sqrt(len(scan.sound) / len(error)) * error
    return PartCases(index, layout, bench.condition, defects, _stack(residuals_of(scan, layout, signals)), sound)


def _stack(residuals: Sequence[Residual]) -> dict[str, Array]:
    return {name: np.array([getattr(one, name) for one in residuals], np.float32) for name in PIECES}


def simulate(
    folder: Path | str, recipe: Recipe, cases: int, workers: int | None = 1, scheduler: str | None = None
) -> None:
    """Fill `folder` up to at least `cases` damaged cases. Parts that are already there are kept.

    `workers` are local processes; None means one for each core. They, or the `scheduler`'s, send each part back, and
    this process writes it at once.
    """
    folder = Path(folder)
    missing = [index for index in range(-(-cases // CASES_PER_PART)) if not _path(folder, index).exists()]
    with pool_of(workers, scheduler, len(missing)) as pool:
        claim_folder(folder, recipe)
        for part in track(pool.each(partial(simulate_part, recipe), missing), "Simulating", len(missing)):
            save_part(folder, part)


def claim_folder(folder: Path, recipe: Recipe) -> None:
    """Start a data set, or check that the one in `folder` has this recipe."""
    if (folder / "recipe.json").exists():
        if read_recipe(folder) != recipe:
            raise InputError(folder, "holds cases from another sensor, seed or part; choose another folder")
    else:
        recipe.bench(0)  # a bad sensor or inspection is refused before anything is written
        try:
            folder.mkdir(parents=True, exist_ok=True)
            (folder / "recipe.json").write_text(json.dumps({"format": FORMAT} | asdict(recipe), indent=1), "utf-8")
        except OSError as error:
            raise InputError(folder, f"cannot be written: {error.strerror}") from error


def _path(folder: Path, index: int) -> Path:
    return folder / f"part-{index:06d}.safetensors"


def save_part(folder: Path, part: PartCases) -> None:
    groups = {"signals": part.signals, "sound": part.sound, "sites": vars(part.layout.sites)}
    groups["layout"] = {name: value for name, value in vars(part.layout).items() if name not in _NOT_ARRAYS}
    named = {f"{group}.{name}": value for group, own in groups.items() for name, value in own.items()}
    arrays = {name: np.asarray(value, np.float32) for name, value in named.items() if value is not None}
    notes = {
        "format": FORMAT,
        "index": part.index,
        "condition": part.condition,
        "construction": part.layout.construction,
        "scored": part.layout.scored,
    }
    notes |= {"channels": [asdict(channel) for channel in part.layout.channels]}
    notes["defects"] = [
        [{"shape": type(own).__name__, "family": part.families.get(own)} | asdict(own) for own in case]
        for case in part.defects
    ]
    save_tensors(_path(folder, part.index), arrays, notes)


def read_recipe(folder: Path) -> Recipe:
    try:
        values = json.loads((folder / "recipe.json").read_text("utf-8"))
        if values.pop("format") > FORMAT:
            raise InputError(folder, "was written by a newer version of shm")
        return Recipe(**values)
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(folder, "is not a folder that `shm simulate` wrote") from error


class StoredParts(Sequence[PartCases]):
    """Parts on disk. Each is read whenever it is asked for, and none is kept."""

    def __init__(self, folder: Path, indices: Iterable[int]) -> None:
        self.folder, self.indices = folder, sorted(indices)

    def __len__(self) -> int:
        return len(self.indices)

    @overload
    def __getitem__(self, place: int) -> PartCases: ...
    @overload
    def __getitem__(self, place: slice) -> "StoredParts": ...
    def __getitem__(self, place: int | slice) -> "PartCases | StoredParts":
        if isinstance(place, slice):
            return self.only(self.indices[place])
        return _read_part(_path(self.folder, self.indices[place]))

    def only(self, indices: Iterable[int]) -> "StoredParts":
        return StoredParts(self.folder, indices)


def read_parts(folder: Path) -> StoredParts:
    paths = list(folder.glob(f"part-{'[0-9]' * 6}.safetensors"))
    if not paths:
        raise InputError(folder, "holds no simulated parts; run `shm simulate` first")
    return StoredParts(folder, (int(path.stem.removeprefix("part-")) for path in paths))


def _read_part(path: Path) -> PartCases:
    arrays, notes = load_tensors(path, FORMAT)

    def group(prefix: str) -> dict[str, Any]:
        own = {name.partition(".")[2]: a for name, a in arrays.items() if name.startswith(prefix + ".")}
        return {name: a if a.ndim else float(a) for name, a in own.items()}

    try:
        channels = tuple(Channel(**channel) for channel in notes["channels"])
        scored = notes.get("scored", defaults.LEADING_KINDS[:1] * arrays["sound.scan"].shape[-1])
        named = {"channels": channels, "construction": notes.get("construction", SOLID), "scored": tuple(scored)}
        layout = Layout(sites=Sites(**group("sites")), **named, **group("layout"))
        defects = [[_defect(own, path) for own in case] for case in notes["defects"]]
        pairs = zip(chain(*defects), chain(*notes["defects"]))
        families = {defect: own["family"] for defect, own in pairs if own.get("family")}
        signals, sound = group("signals"), group("sound")
        return PartCases(notes["index"], layout, notes["condition"], defects, signals, sound, families)
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(path, "is not a part that `shm simulate` wrote") from error


def _defect(fields: dict[str, Any], path: Path) -> Defect:
    """Only a class that is already loaded is looked for: a file never causes an import."""
    name, shapes = fields.get("shape", Defect.__name__), [Defect]
    for shape in shapes:
        if shape.__name__ == name:
            return _adapter(shape).validate_python(fields)
        shapes += shape.__subclasses__()
    raise InputError(path, f"holds damage of the shape '{name}', which this version of shm does not know")


_adapter = cache(TypeAdapter[Defect])
