"""One simulation over MPI ranks: a slab of planes and a device for each."""

import contextlib
import sys
import time
import traceback
from collections.abc import Iterable, Iterator
from typing import Any

import metalloid as ml
import numpy as np
from mpi4py import MPI
from numpy.typing import NDArray

from .model import RIM
from .simulation import DERIVED, VELOCITIES, Recording, Simulation

_STRESSES_ACROSS = [name for name in DERIVED["z"] if name not in VELOCITIES]


@contextlib.contextmanager
def ending_job_on_failure(ranks: MPI.Intracomm = MPI.COMM_WORLD) -> Iterator[None]:
    """Without it, the other ranks would wait for a failed one for ever."""
    try:
        yield
    except BaseException as error:
        if isinstance(error, SystemExit) and not error.code:
            raise
        sys.stderr.write(
            f"{traceback.format_exc()}Rank {ranks.rank} of {ranks.size} failed: "
            f"{error}\n"
        )
        sys.stderr.flush()
        # An abort drops what the launcher has not yet passed on, and MPI has no
        # way to wait for that.
        time.sleep(2)
        ranks.Abort(1)


def device_of_rank(ranks: MPI.Intracomm = MPI.COMM_WORLD) -> ml.Device:
    """The ranks of one machine take its GPUs in turn. All ranks must call it."""
    machine = ranks.Split_type(MPI.COMM_TYPE_SHARED)
    place = machine.rank
    machine.Free()
    best = ml.Device()
    gpus = [name for name in ml.devices() if name.startswith("cuda:")]
    return ml.Device(gpus[place % len(gpus)]) if best.name in gpus else best


class SplitSimulation(Simulation):
    """Takes Simulation's arguments, the same on every rank, and gives its bits.

    All ranks must call each method. field() gives the whole grid on rank 0, and
    no planes on the others; traces() gives all sensors on every rank.
    """

    def __init__(
        self,
        *arguments: Any,
        ranks: MPI.Intracomm = MPI.COMM_WORLD,
        device: ml.Device | str | None = None,
        **options: Any,
    ) -> None:
        self.ranks = ranks
        super().__init__(*arguments, device=device or device_of_rank(ranks), **options)

    def traces(self) -> NDArray[np.float32]:
        traces = super().traces()
        # One rank has each sensor, and the others have zero bits for it.
        self.ranks.Allreduce(MPI.IN_PLACE, traces.view(np.uint32), MPI.BOR)
        return traces

    def _planes_of(self, rank: int) -> range:
        count, size = self.model.shape[0] - 2 * RIM, self.ranks.size
        return range(RIM + count * rank // size, RIM + count * (rank + 1) // size)

    def _choose_planes(self) -> range:
        most = (self.model.shape[0] - 2 * RIM) // RIM
        if self.ranks.size > most:
            raise ValueError(
                f"{self.ranks.size} ranks cannot share {self.model.shape[0]} planes, "
                f"since each must update {RIM}. Use at most {most} ranks."
            )
        return self._planes_of(self.ranks.rank)

    def _record(self) -> None:
        calls, middle = list(self.calls.values()), list(self.calls).index("velocity")
        self._stress_half = Recording(calls[:middle])
        self._velocity_half = Recording(calls[middle:])

    def _step(self, step: int) -> None:
        self._stress_half.replay(step)
        self._exchange_halos(_STRESSES_ACROSS)
        self._velocity_half.replay(step)
        self._exchange_halos(VELOCITIES)

    def _exchange_halos(self, names: Iterable[str]) -> None:
        """Through the host, so that any MPI will do."""
        fields = [self.buffers[name] for name in names]
        sides = [
            (self.ranks.rank - 1, slice(RIM, 2 * RIM), slice(RIM)),
            (self.ranks.rank + 1, slice(-2 * RIM, -RIM), slice(-RIM, None)),
        ]
        requests, arrivals = [], []
        for neighbour, edge, halo in sides:
            if 0 <= neighbour < self.ranks.size:
                leaving = np.stack([self.memory.read(field[edge]) for field in fields])
                arriving = np.empty_like(leaving)
                requests.append(self.ranks.Irecv(arriving, neighbour))
                requests.append(self.ranks.Isend(leaving, neighbour))
                arrivals.append((halo, arriving))
        MPI.Request.Waitall(requests)
        for halo, arrived in arrivals:
            for field, planes in zip(fields, arrived, strict=True):
                self.memory.write(field[halo], planes)

    def _whole_field(self, kept: NDArray[np.float32]) -> NDArray[np.float32]:
        nz, ny, nx = self.model.shape
        whole = np.zeros((nz if self.ranks.rank == 0 else 0, ny, nx), np.float32)
        slabs = [self._planes_of(rank) for rank in range(self.ranks.size)]
        layout = [len(slab) for slab in slabs], [slab.start for slab in slabs]
        # Counted in planes, since MPI's counts have 32 bits.
        plane = MPI.FLOAT.Create_contiguous(nx * ny).Commit()
        self.ranks.Gatherv(
            [kept[RIM:-RIM], len(self.planes), plane],
            [whole, layout, plane] if self.ranks.rank == 0 else None,
        )
        plane.Free()
        return whole
