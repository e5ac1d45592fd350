"""What is simulated, in SI units. Arrays and cells are indexed (z, y, x)."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

#: The cells on each side that the stencil reads and nothing updates.
RIM = 2


def require_positive(name: str, value: float) -> None:
    if not 0 < value < math.inf:
        raise ValueError(f"The {name} is {value}. Give a positive, finite number.")


@dataclass(frozen=True)
class Material:
    """Speeds, and attenuations in Np/m, as they are at the model's frequency."""

    density: float
    p_speed: float
    s_speed: float = 0.0
    p_attenuation: float = 0.0
    s_attenuation: float = 0.0

    def __post_init__(self) -> None:
        require_positive("density", self.density)
        require_positive("p_speed", self.p_speed)
        for name in ("s_speed", "p_attenuation", "s_attenuation"):
            if not 0 <= getattr(self, name) < math.inf:
                raise ValueError(f"{self} needs a finite {name} of 0 or more.")

    def moduli(self, frequency: float) -> tuple[float, float, float, float]:
        """The P modulus, the part of it that relaxes, and the same for shear.

        With a relaxation time of 1 / omega, a standard linear solid's modulus at
        omega is M - (1 - i) * part / 2.
        """
        omega = 2 * math.pi * frequency

        def modulus(speed: float, attenuation: float) -> complex:
            slowing = 1 - 1j * attenuation * speed / omega
            return self.density * (speed / slowing) ** 2

        p = modulus(self.p_speed, self.p_attenuation)
        s = modulus(self.s_speed, self.s_attenuation)
        bulk = p - 4 / 3 * s
        if bulk.imag < 0:
            raise ValueError(
                f"{self} would gain energy under compression. Raise p_attenuation, "
                "or lower s_attenuation."
            )
        if bulk.real <= bulk.imag or s.real < s.imag:
            raise ValueError(
                f"{self} would have no stiffness at rest. Keep s_speed under 0.866 "
                "times p_speed, and attenuations under 2.6 Np a wavelength."
            )
        return p.real + p.imag, 2 * p.imag, s.real + s.imag, 2 * s.imag


@dataclass(frozen=True)
class Model:
    """A grid of cubic cells. From each face inwards it has the rim, then the
    absorbing layer, then the interior, where sources and sensors go."""

    #: For each cell, an index of `materials`. A rank reads only its own planes
    #: of it, so it may be a memory map.
    material_map: NDArray[np.integer[Any]]
    materials: Sequence[Material]
    cell_size: float
    frequency: float
    layer_cells: int = 10

    def __post_init__(self) -> None:
        require_positive("cell_size", self.cell_size)
        require_positive("frequency", self.frequency)
        if not 1 <= len(self.materials) <= 256:
            raise ValueError(f"There are {len(self.materials)} materials: give 1-256.")
        if not isinstance(self.layer_cells, int) or self.layer_cells < 0:
            raise ValueError(f"layer_cells is {self.layer_cells}: give an int >= 0.")
        least = 2 * self.margin + 1
        is_integer = self.material_map.dtype.kind in "biu"
        if not is_integer or len(self.shape) != 3 or min(self.shape) < least:
            raise ValueError(
                f"The material map has {self.material_map.dtype} in the shape "
                f"{self.shape}. Give integers on three axes of at least {least} cells."
            )
        for material in self.materials:
            material.moduli(self.frequency)

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.material_map.shape)

    @property
    def margin(self) -> int:
        """The cells between a face and the interior."""
        return RIM + self.layer_cells

    @property
    def top_speed(self) -> float:
        """That of the fastest material's P waves, before anything relaxes."""
        return max(
            math.sqrt(material.moduli(self.frequency)[0] / material.density)
            for material in self.materials
        )

    @property
    def largest_time_step(self) -> float:
        """The Courant limit of the fourth-order stencil in three dimensions."""
        return self.cell_size / (self.top_speed * math.sqrt(3) * (9 / 8 + 1 / 24))

    def planes_of_map(self, first: int, end: int) -> NDArray[np.uint8]:
        planes = np.asarray(self.material_map[first:end])
        for index in (int(planes.min()), int(planes.max())):
            if not 0 <= index < len(self.materials):
                raise ValueError(
                    f"The material map holds {index}, but the materials are numbered "
                    f"0 to {len(self.materials) - 1}."
                )
        return np.array(planes, np.uint8, order="C")

    def interior_cells(self, cells: ArrayLike, role: str) -> NDArray[np.int64]:
        """The cells as rows of (z, y, x), if they are all in the interior."""
        rows = np.asarray(cells)
        if rows.size == 0:
            return np.zeros((0, 3), np.int64)
        if rows.ndim != 2 or rows.shape[1] != 3 or rows.dtype.kind not in "iu":
            raise ValueError(f"Give each {role}'s cell as three integers, (z, y, x).")
        last = np.subtract(self.shape, self.margin + 1)
        outside = rows[((rows < self.margin) | (rows > last)).any(axis=1)]
        if len(outside):
            raise ValueError(
                f"The {role} at {outside[0].tolist()} is outside the interior, which "
                f"goes from {[self.margin] * 3} to {last.tolist()}."
            )
        return rows.astype(np.int64)


@dataclass(frozen=True)
class Sources:
    """Cells that play one waveform, each with its own strength and delay."""

    #: Rows of (z, y, x), all different.
    cells: ArrayLike
    #: Gives the values at an array of times, from 0 on.
    waveform: Callable[[NDArray[np.float64]], ArrayLike]
    #: In Pa/s: one for all cells, or one for each.
    pressure_rates: ArrayLike = 0.0
    #: In m/s^2, as (x, y, z): one for all cells, or one for each.
    accelerations: ArrayLike = (0.0, 0.0, 0.0)
    delays: ArrayLike = 0.0
