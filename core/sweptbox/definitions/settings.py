"""What is fixed when a world is made."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from sweptbox.definitions.values import Definition, NonNegative, RepeatCount, Vector

DEFAULT_GRAVITY_2D = (0.0, 2400.0)


class Settings(Definition):
    """A world's settings. Units are yours; the defaults suit 16-unit tiles and seconds. In 2D, y points down."""

    dimensions: Literal[2, 3] = 2
    """How many numbers each vector has."""
    dt: Annotated[float, Field(strict=True, ge=1e-6, le=10)] = 1 / 60
    """The length of a tick, in seconds."""
    timestep: Literal["fixed", "semi-fixed"] = "fixed"
    """What becomes of `elapsed` time short of a whole tick: carried to the next step, or run as a shorter tick."""
    gravity: Vector | None = None
    """Units per second squared, along one axis. By default [0, 2400] in 2D and none in 3D."""
    max_fall_speed: NonNegative | None = 1200.0
    """Gravity speeds no body past this, in units per second. Null for no cap."""
    solver: Literal["swept", "axis"] = "swept"
    """Sweep each tick's whole move, or one axis at a time in `substeps`."""
    substeps: RepeatCount = 8
    """How many parts the axis solver splits a tick into."""
    iterations: RepeatCount = 4
    """Passes of separation in each tick."""

    @model_validator(mode="after")
    def _complete_gravity(self) -> Self:
        gravity = self.gravity or (0.0,) * self.dimensions
        if self.dimensions == 2 and "gravity" not in self.model_fields_set:
            gravity = DEFAULT_GRAVITY_2D
        if len(gravity) != self.dimensions:
            raise ValueError(f"gravity has {len(gravity)} numbers, but the world has {self.dimensions} dimensions")
        if sum(part != 0 for part in gravity) > 1:
            raise ValueError("gravity must lie along one axis: set its other numbers to 0")
        object.__setattr__(self, "gravity", gravity)
        return self

    @property
    def up(self) -> tuple[float, ...]:
        """The unit vector against gravity; -y in a world without it."""
        gravity = self.gravity if self.gravity and any(self.gravity) else (0, 1, 0)[: self.dimensions]
        return tuple(float((part < 0) - (part > 0)) for part in gravity)
