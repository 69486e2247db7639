"""What a film's values mean in kelvin, from its header, the settings and the level that it shows."""

from shm_core.errors import InputError
from shm_ir.films import Film
from shm_ir.settings import COLDEST, IrSettings
from shm_ir.units import COUNTS, SCALES, unit_of

HOTTEST = 1500.0  # kelvin; larger values are counts
AGREEMENT = 20.0  # kelvin by which a film may differ from 'ambient'; Celsius and Fahrenheit differ by more
LARGEST_CHANGE = 2.0  # kelvin; a level nearer to zero is that of changes, with the mean taken off
_NAMES = {"K": "kelvin", "degC": "Celsius", "degF": "Fahrenheit"}


def film_unit(film: Film, level: float, settings: IrSettings | None) -> str | None:
    """Where nothing states it, the one in which a part at this `level` would be at a laboratory's temperature."""
    given = (COUNTS if settings.kelvin_per_count else settings.unit) if settings else None
    if film.unit in SCALES and given == COUNTS:
        raise InputError(film.path, f"is in {film.unit} by its header, so leave out 'kelvin_per_count'")
    if film.unit:
        return unit_of(film.path, film.unit, given)
    if given not in ("cK", "mK") and (film.dtype.kind != "f" or level > HOTTEST):
        return COUNTS
    return given or ("degC" if 5 < level < 60 else "K" if 250 < level < 350 else None)


def thermometry(film: Film, level: float, settings: IrSettings) -> tuple[float, float | None]:
    """Kelvin per unit of the film, and the part's temperature, from the `level` that the film shows on it."""
    unit, ambient = film_unit(film, level, settings), settings.ambient
    if unit == COUNTS:
        if settings.kelvin_per_count or settings.gauge:
            return settings.kelvin_per_count or 1.0, ambient if settings.kelvin_per_count else None
        raise InputError(
            film.path, "holds counts, not temperatures; give 'kelvin_per_count' and 'ambient', or a 'gauge'"
        )
    if unit and unit not in SCALES:
        raise InputError(film.path, f"is in {unit} by its header, and a film must hold temperatures")
    if ambient:
        return _step_at(ambient, film, level, film.unit or settings.unit), ambient
    if unit == "K" and level < COLDEST and abs(level) > LARGEST_CHANGE:
        raise InputError(
            film.path, f'shows the part at {level:.1f}, which looks like Celsius, not kelvin: unit = "degC"'
        )
    if unit is None or SCALES[unit].kelvin(level) < COLDEST or abs(SCALES[unit].step * level) < LARGEST_CHANGE:
        wanted = "the part's 'ambient'" if unit else "the film's 'unit', or the part's 'ambient'"
        raise InputError(film.path, f"shows the part at {level:.1f}; give {wanted}")
    return SCALES[unit].step, SCALES[unit].kelvin(level)


def _step_at(ambient: float, film: Film, level: float, stated: str | None) -> float:
    """Kelvin per unit, once the film is seen to show the part at `ambient`, or to hold changes alone."""

    def agrees(unit: str) -> bool:
        return abs(SCALES[unit].kelvin(level) - ambient) <= AGREEMENT

    step = SCALES[stated or "K"].step
    if any(map(agrees, [stated] if stated else ["K", "degC"])) or abs(step * level) < LARGEST_CHANGE:
        return step
    shown = f"shows the part at {level:.1f} {stated or ''}".strip() + f", and 'ambient' is {ambient:.1f} K"
    if likely := next(filter(agrees, _NAMES), None):
        raise InputError(film.path, f'{shown}: it looks like {_NAMES[likely]}, so say unit = "{likely}"')
    raise InputError(film.path, f"{shown}; correct 'ambient', which is the part's temperature, or the film's 'unit'")
