"""What each kind of plugin provides. A plugin is a class that is built with no arguments.

Plain class attributes satisfy the properties, which are declared so that their types may be narrower.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

if TYPE_CHECKING:
    import numpy as np
    from pydantic import BaseModel

    from shm_core.learning.task import TrainingTask
    from shm_core.learning.weights import Weights
    from shm_core.records import Array, DamageMap, Graph, Layout, Measurement, Observation, Pose, Residual, Result
    from shm_core.twin import Twin


class Sensor(Protocol):
    """Reads an instrument's files, and owns its physics.

    One whose points do not outline the part also sets `registration` to the name of the one that suits it.
    An `advice(twin)`, if it has one, gives `shm plan` further lines of the set-up, by their labels.
    """

    @property
    def Settings(self) -> type[BaseModel]:
        """Its [sensor.NAME] table."""

    @property
    def example(self) -> Path | None:
        """An inspection file of simulated data, run when the user gives none."""

    def read(self, settings: Any) -> Measurement:
        """The readings, in the sensor's own frame. Bad files raise `InputError`."""

    def observe(self, measurement: Measurement, twin: Twin) -> Observation:
        """Tie a measurement in the twin's frame to the twin's displacements."""

    def simulate(self, twin: Twin, rng: np.random.Generator) -> Measurement:
        """A typical measurement of this twin with no load on it, in its frame: a layout, and noise alone."""


class Registration(Protocol):
    """Finds where a measurement lies on the twin.

    One that can place more than points in space also sets `frames` to those of a Measurement that it takes.
    """

    @property
    def Settings(self) -> type[BaseModel]:
        """Its [registration.NAME] table."""

    def register(self, settings: Any, measurement: Measurement, twin: Twin) -> Pose: ...


class GraphBuilder(Protocol):
    """Turns a residual into a model's input."""

    def prepare(self, layout: Layout) -> Callable[[Residual], Graph]:
        """Do the work that depends on the layout alone: training calls the result once an epoch."""


class Model(Protocol):
    """Learns to turn a graph into the probability of damage at each site and depth."""

    @property
    def graph_builder(self) -> str:
        """The one that it is trained with by default."""

    @property
    def shipped(self) -> Mapping[str, Path]:
        """Weights files, by sensor; further ones for a sensor by names like "dic.laminates"."""

    def fit(self, task: TrainingTask) -> Mapping[str, Array]:
        """Train, and return the arrays that `predictor` needs. They are stored as safetensors."""

    def predictor(self, weights: Weights) -> Callable[[Graph], Array]:
        """A function from a graph to probabilities, one row for each of its output nodes."""


class Metric(Protocol):
    """Scores a damage map against the truth."""

    def score(self, truth: DamageMap, predicted: DamageMap) -> Mapping[str, float]:
        """Named figures; one that is undefined for this case is left out."""


class Store(Protocol):
    """Keeps the parts' histories."""

    def save(self, result: Result) -> str:
        """Record an inspection, wholly or not at all, and return its id."""
