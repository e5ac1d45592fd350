"""BabelViscoFDTD's Metal kernels on CuPy arrays, beside its own CUDA kernels.

The package generates both texts and lays out both sets of buffers. It needs
CuPy and SciPy, and no MLX.
"""

import argparse
import contextlib
import functools
import importlib
import io
import statistics
import sys
from collections.abc import Callable
from types import ModuleType, SimpleNamespace
from typing import Any
from unittest import mock

import cupy
import metalloid as ml
import numpy as np

STEPS = 60
LAYER = 12
ROUNDS = 11
REPEATS = 5
FIELDS = ["Vx", "Vy", "Vz", "Pressure"]

#: A side's last call of each kernel, by the kernel's role.
Calls = dict[str, Callable[[], object]]


def babel(name: str) -> Any:
    """One of its modules. They import MLX and distutils, and use neither here."""
    absent = ["mlx", "mlx.core", "distutils", "distutils.sysconfig"]
    saved = {each: sys.modules.get(each) for each in absent}
    sys.modules.update({each: mock.MagicMock() for each in absent})
    try:
        return importlib.import_module(f"BabelViscoFDTD.{name}")
    finally:
        for each, module in saved.items():
            del sys.modules[each]
            if isinstance(module, ModuleType):
                sys.modules[each] = module


def make_problem(
    size: int, steps: int = STEPS, steps_per_sample: int = 1
) -> dict[str, Any]:
    """What its back ends are given for sources in water, among plates of bone."""

    class Model(babel("PropagationModel").PropagationModel):
        def ExecuteSimulation(self, problem: dict[str, Any], _: int) -> None:
            raise StopIteration(problem)

    shape, frequency, step = (size,) * 3, 5e5, 4e-8
    materials = np.array([[1000, 1500, 0, 0, 0], [1800, 2500, 1300, 60, 120]], float)
    material, source, sensor = np.zeros((3, *shape), np.uint32)
    # The waves stay clear of the absorbing layer, where its kernels have a race.
    inside = slice(LAYER + 22, size - LAYER - 22)
    material[inside, inside, inside][:, :, 3::8] = 1
    material[inside, inside, inside][:, :, 4::8] = 1
    source[inside, inside, inside][::3, ::5, ::8] = 1
    sensor[inside, size // 2, inside] = 1
    pulse = np.sin(2 * np.pi * frequency * step * np.arange(steps))
    direction = np.ones(shape, np.float32)
    try:
        Model().StaggeredFDTD_3D_with_relaxation(
            *(material, materials, frequency, source, pulse[None]),
            SpatialStep=4e-4,
            DurationSimulation=(steps - 0.5) * step,
            SensorMap=sensor,
            Ox=direction,
            Oy=direction,
            Oz=direction,
            DT=step,
            NDelta=LAYER,
            QfactorCorrection=False,
            SelMapsSensorsList=FIELDS,
            SensorSubSampling=steps_per_sample,
            DefaultGPUDeviceName="",
        )
    except StopIteration as stop:
        problem: dict[str, Any] = stop.value
    # It formats the rows of these columns as numbers, which NumPy 2.4 refuses.
    for name in ("InvDXDTplus", "DXDTminus", "InvDXDTplushp", "DXDTminushp"):
        problem[name] = problem[name].ravel()
    return problem


def run_cuda(problem: dict[str, Any], calls: Calls) -> Any:
    def noting(role: str, kernel: Any) -> Callable[..., None]:
        def call(*arguments: Any) -> None:
            calls[role] = functools.partial(kernel, *arguments)
            calls[role]()

        return call

    module = babel("StaggeredFDTD_3D_With_Relaxation_CUDA")

    class Solver(module.StaggeredFDTD_3D_With_Relaxation_CUDA):
        def _InitiateCommands(self, lines: list[str]) -> None:
            super()._InitiateCommands(lines)
            stress, particle = self.AllStressKernels, self.AllParticleKernels
            stress["MAIN_1"] = noting("stress", stress["MAIN_1"])
            particle["MAIN_1"] = noting("particle", particle["MAIN_1"])
            self.SensorsKernel = noting("sensors", self.SensorsKernel)

    return Solver(dict(problem)).Results


def run_metal(problem: dict[str, Any], calls: Calls) -> Any:
    """Its MLX back end packs NumPy's arrays, and the steps run on CuPy's copies."""
    module = babel("StaggeredFDTD_3D_With_Relaxation_MLX")
    module.mx = SimpleNamespace(
        zeros=lambda size, dtype=np.float32: np.zeros(size, dtype),
        array=np.array,
        uint32=np.uint32,
        fast=ml,
    )

    class Solver(module.StaggeredFDTD_3D_With_Relaxation_MLX):
        def _IndexManip(self) -> None:
            """Each offset as two words. Its own needs NumPy 2.3 or older."""
            self.index_mex, self.index_uint = (
                table[:, :1].astype("<u8").view("<u4")
                for table in (self.HOST_INDEX_MEX, self.HOST_INDEX_UINT)
            )

        def _Execution(self, problem: dict[str, Any], *results: Any) -> None:
            tables = [self.index_mex, self.index_uint, self.uint_buffer]
            host = [self.constant_buffer_uint, *tables, *self.mex_buffer]
            inputs = [cupy.asarray(np.ascontiguousarray(each)) for each in host]
            cells = int(problem["N1"]) * int(problem["N2"]) * int(problem["N3"])
            for role, kernel, threads in [
                ("stress", self.AllStressKernels["MAIN_1"], cells),
                ("particle", self.AllParticleKernels["MAIN_1"], cells),
                ("sensors", self.SensorsKernel, problem["IndexSensorMap"].size),
            ]:
                calls[role] = functools.partial(
                    kernel,
                    inputs=inputs,
                    grid=(threads, 1, 1),
                    output_shapes=[(1, 1, 1)],
                    output_dtypes=["float32"],
                    use_optimal_threadgroups=True,
                )
            for step in range(int(problem["TimeSteps"])):
                inputs[0].set(np.array([step, int(problem["TypeSource"])], np.uint32))
                for call in calls.values():
                    call()
            self.mex_buffer = [each.get() for each in inputs[1 + len(tables) :]]
            # With no step to run, it only unpacks the results.
            super()._Execution({**problem, "TimeSteps": 0}, *results)

    return Solver(dict(problem)).Results


def largest_error(ours: Any, theirs: Any) -> float:
    """Of any field or sensor's quantity, in the relative L2 norm."""

    def arrays(results: Any) -> list[Any]:
        sensors, fields, sums, _ = results
        return [*np.moveaxis(sensors, 2, 0), *fields.values(), sums]

    def norm(values: Any) -> Any:
        return np.sqrt(np.square(values, dtype=np.float64).sum())

    pairs = zip(arrays(ours), arrays(theirs), strict=True)
    return float(np.max([norm(a - b) / norm(b) for a, b in pairs]))


def milliseconds(call: Callable[[], object], busy: Callable[[], object]) -> float:
    """The launches are queued while the GPU is `busy`, so it never waits for one."""
    start, end = cupy.cuda.Event(), cupy.cuda.Event()
    for _ in range(REPEATS):
        busy()
    start.record()
    for _ in range(REPEATS):
        call()
    end.record()
    end.synchronize()
    return float(cupy.cuda.get_elapsed_time(start, end)) / REPEATS


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=192, help="default: %(default)s")
    size = parser.parse_args().size
    if size < 80:
        parser.error("--size must be at least 80")

    metal: Calls = {}
    cuda: Calls = {}
    with contextlib.redirect_stdout(io.StringIO()):
        problem = make_problem(size)
        theirs = run_cuda(problem, cuda)
        error = largest_error(run_metal(problem, metal), theirs)
    print(f"{size}^3 cells, {STEPS} steps: the results differ by {error:.1e}")
    if not error <= 1e-4:
        sys.exit("That is over 1e-4.")

    totals = np.zeros(2)
    print(f"{'Kernel':<10}{'Metal, ms':>10}{'CUDA, ms':>10}{'Our speed':>11}")
    for role in cuda:
        rounds = [
            [milliseconds(side[role], cuda["stress"]) for side in (metal, cuda)]
            for _ in range(ROUNDS)
        ]
        ours, peer = map(statistics.median, zip(*rounds, strict=True))
        totals += ours, peer
        print(f"{role:<10}{ours:10.3f}{peer:10.3f}{peer / ours:11.3f}")
    speed = totals[1] / totals[0]
    print(f"{'step':<10}{totals[0]:10.3f}{totals[1]:10.3f}{speed:11.3f} (target: 0.95)")
    return 0 if speed >= 0.95 else 1


if __name__ == "__main__":
    sys.exit(main())
