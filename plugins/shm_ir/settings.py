"""The [sensor.ir] table."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, StrictInt, model_validator

from shm_core.settings import Column, InputFiles, Stress, Table, in_unit

COLDEST = 200.0  # kelvin; a smaller bare number is taken for a slip
CONSTANTS = {"steel": 3.5e-12, "titanium": 3.5e-12, "aluminium": 8.8e-12, "aluminum": 8.8e-12}  # 1/Pa
CONSTANT_RANGE = (1e-13, 5e-10)
_FILM_KEYS = {"frame_rate", "times", "load_signal", "load_is", "frames", "kelvin_per_count"}
_FILM_KEYS |= {"emissivity", "emissivity_map", "surroundings", "time_axis", "force_column", "time_constant"}


def _kelvin(value: Any) -> Any:
    names_unit = isinstance(value, str) and value.strip()[-1:].isalpha()
    kelvin = in_unit("K", value.replace("°", "deg") if names_unit else value)
    if isinstance(kelvin, int | float) and kelvin < COLDEST and not names_unit:
        raise ValueError(f'{kelvin:g} looks like Celsius, and a bare number is in kelvin; write "{kelvin:g} degC"')
    return kelvin


def _constant(value: Any) -> Any:
    if isinstance(value, str) and (value := CONSTANTS.get(value.strip().lower())) is None:
        raise ValueError("must be a number in 1/Pa, or steel, titanium or aluminium")
    if isinstance(value, int | float) and not CONSTANT_RANGE[0] < value < CONSTANT_RANGE[1]:
        raise ValueError("must be in 1/Pa and without the temperature, such as 8.8e-12 for aluminium")
    return value


Temperature = Annotated[float, BeforeValidator(_kelvin), Field(gt=0, lt=1500)]
Frequency = Annotated[float, BeforeValidator(partial(in_unit, "Hz")), Field(gt=0)]
Lag = Annotated[float, BeforeValidator(partial(in_unit, "s")), Field(ge=0, le=0.1)]
Strain = Annotated[float, Field(gt=-0.05, lt=0.05)]  # the bounds catch microstrain
Box = tuple[float, float, float, float]  # two opposite corners
Boxes = Annotated[tuple[Box, ...], Field(max_length=50)]
FrameNumber = Annotated[StrictInt, Field(ge=1)]


class Gauge(Table):
    """A strain gauge's reading for the inspection's load, and a painted spot under the same stress."""

    at: tuple[float, float]
    radius: float = Field(gt=0)
    strain: Strain
    transverse_strain: Strain | None = None  # left out, the stress there is uniaxial
    youngs_modulus: Stress
    poissons_ratio: float = Field(gt=-1, lt=0.5)

    @property
    def stress_sum(self) -> float:
        across = -self.poissons_ratio * self.strain if self.transverse_strain is None else self.transverse_strain
        return self.youngs_modulus * (self.strain + across) / (1 - self.poissons_ratio)

    @model_validator(mode="after")
    def _is_stressed(self) -> Self:
        if not self.stress_sum:
            raise ValueError("its strains add up to no stress sum, which a camera cannot see")
        return self


@dataclass(frozen=True)
class Recording:
    """One face at one time, and the side files of its film."""

    files: tuple[Path, ...]
    face: int
    is_baseline: bool
    times: Path | None
    load_signal: Path | None
    emissivity_map: Path | None
    phase: Path | None


def _key(default: Any, description: str, example: Any) -> Any:
    return Field(default, description=description, examples=[example])


class IrSettings(Table):
    film: InputFiles = Field(
        (),
        description="under a cyclic load, whose range (peak to peak) is [load]",
        examples=["film.ptw"],
        json_schema_extra={"usual": True},
    )
    stress: InputFiles = _key((), "or a ready map of the stress sum, in MPa", "map.csv")
    temperature: InputFiles = _key((), "or one of the temperature change, in K", "map.csv")
    phase_is: Literal["lead", "lag"] | None = _key(None, "if a map is of amplitude and phase", "lag")
    phase: InputFiles = _key((), "an image of that, in degrees; a table has a column for it", "phase.csv")
    inner_face: InputFiles = _key((), "the same of a panel's inner face", "inner.ptw")
    baseline: InputFiles = _key((), "an earlier measurement, under the same load", "before.ptw")
    baseline_inner_face: InputFiles = _key((), "and of the inner face", "inner-before.ptw")
    ambient: Temperature | None = _key(None, "the part's temperature; a bare number is in kelvin", "23 degC")
    load_is: Literal["range", "amplitude"] = _key("range", "if [load] is half the range", "amplitude")
    frame_rate: Frequency | None = _key(None, "for a film with no time stamps", 100.0)
    times: InputFiles = _key((), "or a table of each frame's time", "times.csv")
    frequency: Frequency | None = _key(None, "of the load; left out, a film's is detected", 10.0)
    load_signal: InputFiles = _key((), "or a table of the load as recorded", "load.csv")
    force_column: Column | None = _key(None, "of that table, if it holds several forces", "Axial Force")
    frames: tuple[FrameNumber, FrameNumber] | None = _key(None, "the first and last to use", [1, 2000])
    time_constant: Lag | None = _key(None, "of a microbolometer; left out, 10 ms if its shutter rolls", "8 ms")
    unit: Literal["K", "mK", "cK", "degC", "degF"] | None = _key(None, "of temperatures, if no header says", "degC")
    kelvin_per_count: Annotated[float, Field(gt=0, le=1)] | None = _key(None, "for a film of counts", 0.04)
    emissivity: Annotated[float, Field(ge=0.1, le=1)] = _key(1.0, "unless the camera allowed for it", 0.95)
    emissivity_map: InputFiles = _key((), "or an image of it", "emissivity.csv")
    surroundings: Temperature | None = _key(None, "what the part reflects, to correct poor paint", "18 degC")
    thermoelastic_constant: Annotated[float, BeforeValidator(_constant)] | None = _key(
        None, "a metal's name, or in 1/Pa; left out, it is the twin's", "aluminium"
    )
    gauge: Gauge | None = _key(
        None,
        "or a strain gauge to calibrate against",
        {"at": [320, 256], "radius": 10, "strain": 0.001, "youngs_modulus": 70000.0, "poissons_ratio": 0.33},
    )
    hidden: Boxes = _key((), "corners of what covers the part, such as a cable", [[300, 0, 310, 200]])
    inner_hidden: Boxes = _key((), "the same for the inner face", [[300, 0, 310, 200]])
    variable: str | None = _key(None, "in a file of several arrays", "frames")
    time_axis: Literal["first", "last"] | None = _key(None, "of an array; last in a MAT file, else first", "last")

    @property
    def registration(self) -> str:
        """The default one."""
        return "image" if self.film else "identity"

    @property
    def recordings(self) -> list[Recording]:
        """A side file serves every film, or there is one for each, in this order."""
        named = self._named
        sides = [files * len(named) if len(files) == 1 else files or (None,) * len(named) for files in self._sides]
        return [Recording(files, k % 2, k > 1, *side) for (k, files), *side in zip(named.items(), *sides)]

    @property
    def _named(self) -> dict[int, tuple[Path, ...]]:
        outer = self.film or self.stress or self.temperature
        faces = (outer, self.inner_face, self.baseline, self.baseline_inner_face)
        return {k: files for k, files in enumerate(faces) if files}

    @property
    def _sides(self) -> tuple[tuple[Path, ...], ...]:
        return self.times, self.load_signal, self.emissivity_map, self.phase

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        given = self.model_fields_set
        if sum(map(bool, (self.film, self.stress, self.temperature))) != 1:
            raise ValueError("give one of 'film', 'stress' and 'temperature'")
        if not self.film and (unused := given & _FILM_KEYS):
            raise ValueError(f"'{min(unused)}' applies only to a film")
        if self.film and (unused := given & {"phase", "phase_is"}):
            raise ValueError(f"'{min(unused)}' applies only to a map")
        if (self.phase or self.phase_is) and not (self.phase_is and self.frequency):
            raise ValueError('a phase needs the load\'s \'frequency\', and phase_is = "lead" or "lag": exports differ')
        if len(self.phase) not in (0, len(self._named)):
            raise ValueError("'phase' takes one image for each map")
        if self.force_column and not self.load_signal:
            raise ValueError("'force_column' needs a 'load_signal'")
        if self.ambient is None and (self.temperature or self.kelvin_per_count):
            raise ValueError("'ambient' is missing: the signal is in proportion to the part's absolute temperature")
        for pair in (
            ("frequency", "load_signal"),
            ("unit", "kelvin_per_count"),
            ("unit", "stress"),
            ("emissivity", "emissivity_map"),
            ("thermoelastic_constant", "gauge"),
            ("thermoelastic_constant", "stress"),
        ):
            if given.issuperset(pair):
                raise ValueError("give '{}' or '{}', not both".format(*pair))
        if self.frames and self.frames[0] >= self.frames[1]:
            raise ValueError("'frames' is [first, last], counted from 1")
        if self.baseline_inner_face and not (self.baseline and self.inner_face):
            raise ValueError("'baseline_inner_face' needs 'baseline' and 'inner_face'")
        if any(len(files) not in (0, 1, len(self._named)) for files in self._sides):
            raise ValueError("'times', 'load_signal' and 'emissivity_map' take one file, or one for each film")
        paths = [path.resolve() for files in self._named.values() for path in files]
        if len(set(paths)) < len(paths):
            raise ValueError("the same file is given for two faces, or as its own baseline")
        return self
