"""The fields of one model on one device, and the launches that advance them."""

import math
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import metalloid as ml
import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import tables
from .memory import memory_of
from .model import RIM, Model, Sources, require_positive

VELOCITIES = ("vx", "vy", "vz")
STRESSES = ("sxx", "syy", "szz", "sxy", "sxz", "syz")
MEMORIES = ("rxx", "ryy", "rzz", "rxy", "rxz", "ryz")

#: The fields whose derivative along an axis is taken.
DERIVED = {
    "x": (*VELOCITIES, "sxx", "sxy", "sxz"),
    "y": (*VELOCITIES, "sxy", "syy", "syz"),
    "z": (*VELOCITIES, "sxz", "syz", "szz"),
}
_BAND = 32
_MOST_STEPS = 2**23  # A float counts half steps exactly up to here.


class Call(NamedTuple):
    kernel: ml.Kernel
    arguments: list[Any]
    threads: tuple[int, ...]

    @property
    def takes_step(self) -> bool:
        return any(each.name == "step" for each in self.kernel.parameters)


class Recording:
    """Some calls of a step, replayed together."""

    def __init__(self, calls: Iterable[Call]) -> None:
        self._sequence = ml.Sequence()
        self._takes_step = False
        for call in calls:
            self._sequence.add(call.kernel, *call.arguments, threads=call.threads)
            self._takes_step |= call.takes_step

    def replay(self, step: int) -> None:
        if self._takes_step:
            self._sequence.replay(step=step)
        else:
            self._sequence.replay()


class Simulation:
    """A model at rest, which advance() takes through `duration` seconds.

    Args:
        sensors: Cells whose pressure and velocity are kept at every step.
        time_step: By default, 0.9 times the largest stable one.
        track_peak: Keeps each cell's largest absolute pressure, as "peak".
        device: By default, the best one.
    """

    def __init__(
        self,
        model: Model,
        duration: float,
        sources: Sources | None = None,
        sensors: ArrayLike = (),
        *,
        time_step: float | None = None,
        track_peak: bool = False,
        device: ml.Device | str | None = None,
    ) -> None:
        self.model = model
        self.time_step = _stable_time_step(model, time_step)
        self.steps = _count_steps(duration, self.time_step)
        self.steps_done = 0
        self.device = device if isinstance(device, ml.Device) else ml.Device(device)
        self.memory = memory_of(self.device)
        #: The planes of z that are updated here. RIM more are kept on each side.
        self.planes = self._choose_planes()
        self._library = ml.load(
            Path(__file__).with_name("kernels.metal"),
            self.device,
            defines={"RIM": RIM, "BAND": _BAND},
        )
        #: What each parameter of the kernels is given, by its name.
        self.buffers: dict[str, Any] = {"step": 0}
        #: The launches of one step, in order, by their kernels' names.
        self.calls: dict[str, Call] = {}

        self._add_fields()
        _, ny, nx = model.shape
        bands = (nx, _BAND * len(self.planes), math.ceil(ny / _BAND))
        self._add_call("stress", *bands)
        if sources is not None:
            self._add_sources(sources)
        self._add_call("velocity", *bands)
        self._add_sensors(sensors)
        if track_peak:
            self.buffers["peak"] = self.memory.zeros(*self.buffers["vx"].shape)
            self._add_call("track_peak", nx * ny, len(self.planes))
        self._record()

    def advance(self, steps: int | None = None) -> None:
        """Queues this many steps, or all that are left. A GPU may still be
        working when it returns; reading a result waits for it."""
        left = self.steps - self.steps_done
        count = left if steps is None else steps
        if not 0 <= count <= left:
            raise ValueError(
                f"{count} steps were asked for, but {left} are left. Give a longer "
                "duration."
            )
        for step in range(self.steps_done, self.steps_done + count):
            self._step(step)
            self.steps_done += 1

    def field(self, name: str) -> NDArray[np.float32]:
        """A copy of "pressure", "peak", a velocity, a stress or a memory variable."""
        if name == "pressure":
            total = self.field("sxx") + self.field("syy") + self.field("szz")
            return np.asarray(total / -3, np.float32)
        names = [*VELOCITIES, *STRESSES, *MEMORIES, *{"peak"} & set(self.buffers)]
        if name not in names:
            raise ValueError(f"There is no field {name!r}. Use 'pressure' or {names}.")
        return self._whole_field(self._read_finite(self.buffers[name]))

    def traces(self) -> NDArray[np.float32]:
        """For each step done and each sensor: the pressure at the step's end, and
        vx, vy and vz half a step later."""
        traces = np.zeros((self.steps_done, len(self._has_sensor), 4), np.float32)
        if "sense" in self.calls:
            kept = self._read_finite(self.buffers["traces"])
            traces[:, self._has_sensor] = kept[: self.steps_done]
        return traces

    # These four are what a split over ranks replaces.

    def _choose_planes(self) -> range:
        return range(RIM, self.model.shape[0] - RIM)

    def _record(self) -> None:
        self._whole_step = Recording(self.calls.values())

    def _step(self, step: int) -> None:
        self._whole_step.replay(step)

    def _whole_field(self, kept: NDArray[np.float32]) -> NDArray[np.float32]:
        return kept

    def _add_call(self, name: str, *threads: int) -> None:
        if all(threads):
            kernel = self._library[name]
            arguments = [self.buffers[each.name] for each in kernel.parameters]
            self.calls[name] = Call(kernel, arguments, threads)

    def _upload(self, host: tables.Tables) -> None:
        self.buffers.update({n: self.memory.upload(t) for n, t in host.items()})

    def _add_fields(self) -> None:
        model, buffers = self.model, self.buffers
        kept = range(self.planes.start - RIM, self.planes.stop + RIM)
        _, ny, nx = model.shape
        shape = (len(kept), ny, nx)
        self._upload({"material": model.planes_of_map(kept.start, kept.stop)})
        self._upload(tables.material_tables(model, self.time_step))
        for name in (*VELOCITIES, *STRESSES, *MEMORIES):
            buffers[name] = self.memory.zeros(*shape)
        for axis, positions in enumerate((kept, range(ny), range(nx))):
            letter = "zyx"[axis]
            table, slots = tables.layer_table(model, self.time_step, axis, positions)
            self._upload({f"layer_{letter}": table})
            thin = (*shape[:axis], max(slots, 1), *shape[axis + 1 :])
            for name in DERIVED[letter]:
                buffers[f"psi_{name}_{letter}"] = self.memory.zeros(*thin)
        buffers.update(nx=nx, ny=ny, plane_cells=nx * ny, slots=2 * model.layer_cells)
        buffers["decay"] = tables.memory_decay(model, self.time_step)

    def _locate(
        self, cells: NDArray[np.int64]
    ) -> tuple[NDArray[np.bool_], NDArray[np.int64]]:
        """Which of the cells are updated here, and the indices of those."""
        is_here = (cells[:, 0] >= self.planes.start) & (cells[:, 0] < self.planes.stop)
        z, y, x = cells[is_here].T
        _, ny, nx = self.model.shape
        return is_here, ((z - self.planes.start + RIM) * ny + y) * nx + x

    def _add_sources(self, sources: Sources) -> None:
        host = tables.source_tables(self.model, self.time_step, self.steps, sources)
        is_here, host["source_cells"] = self._locate(host["source_cells"])
        host.update({name: host[name][is_here] for name in ("weights", "delays")})
        self._upload(host)
        self._add_call("drive", len(host["source_cells"]))

    def _add_sensors(self, sensors: ArrayLike) -> None:
        cells = self.model.interior_cells(sensors, "sensor")
        self._has_sensor, indices = self._locate(cells)
        self._upload({"sensor_cells": indices})
        self.buffers["traces"] = self.memory.zeros(self.steps, len(indices), 4)
        self._add_call("sense", len(indices))

    def _read_finite(self, array: Any) -> NDArray[np.float32]:
        values = self.memory.read(array)
        if not np.isfinite(values).all():
            raise FloatingPointError(
                f"The fields blew up within {self.steps_done} steps. A strong contrast "
                "of density, as with air, needs a smaller time_step than "
                f"{self.time_step:.4g} s."
            )
        return values


def _stable_time_step(model: Model, asked: float | None) -> float:
    largest = model.largest_time_step
    if asked is None:
        return 0.9 * largest
    require_positive("time_step", asked)
    if asked > largest:
        # Rounded down, so that the figure can be given back as it is printed.
        unit = 10 ** (math.floor(math.log10(largest)) - 3)
        raise ValueError(
            f"A time step of {asked:g} s is unstable. The largest stable one is "
            f"{math.floor(largest / unit) * unit:.4g} s, for cells of "
            f"{model.cell_size:g} m and waves of {model.top_speed:.0f} m/s."
        )
    return asked


def _count_steps(duration: float, time_step: float) -> int:
    require_positive("duration", duration)
    if duration / time_step > _MOST_STEPS:
        raise ValueError(
            f"{duration:g} s would take {duration / time_step:.3g} steps, and the "
            f"limit is {_MOST_STEPS:,}. Give a shorter duration, in seconds."
        )
    return max(1, math.ceil(round(duration / time_step, 6)))
