"""The load frequency that suits a part, and what besides the part can set a map's scale."""

import numpy as np

from shm_core.twin import Twin
from shm_ir.heat.law import Quality
from shm_ir.heat.properties import diffusion_length

SLOWEST, FASTEST = 2.0, 30.0  # Hz: below, the part's drift and the air disturb; above, few machines hold the load


def frequency_advice(twin: Twin) -> str:
    """A metal's heat should stay within half its wall. A laminate's should just cross a ply, to show a split there."""
    if layup := twin.layup:
        material, wanted = layup.laminae[-1].material, float(np.ptp(layup.laminae[-1].z))
        aim = "which shows a split under the outermost ply. Slower looks deeper"
    else:
        material, wanted = twin.material, twin.surface.wall / 2
        aim = "and blurs finer detail, which the sizes below do not allow for. Faster is sharper"
    frequency = float(f"{np.clip((diffusion_length(material, 1.0) / wanted) ** 2, SLOWEST, FASTEST):.2g}")
    guess = "" if material.conductivity else ", for a typical conductivity"
    return (
        f"about {frequency:g} Hz{guess}, filmed at {3 * frequency:.0f} frames a second or more. "
        f"Heat then spreads {diffusion_length(material, frequency):.2g} mm, {aim}"
    )


def scale_doubt(twin: Twin, quality: Quality) -> str:
    doubt = (
        "Infrared reads stress as heat, so the emissivity, the camera's calibration or a thermal constant may be off."
    )
    if twin.layup and "load_frequency" not in quality:
        doubt += " Conduction and paint can change a ply's signal by half: give the map's 'frequency'."
    if quality.get("time_constant") == 0:
        doubt += " A microbolometer's lag weakens the signal too: give its 'time_constant'."
    return doubt
