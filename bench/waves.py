"""The wave solver's speed: bytes moved on a large grid, and the cost of a step's
calls on a small one. The targets are for a GPU."""

import argparse
import functools
import math
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path

import metalloid as ml
import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1] / "examples" / "waves"))
from viscoelastic import RIM, Material, Model, Simulation, Sources
from viscoelastic.simulation import MEMORIES, STRESSES, VELOCITIES

TILE = 64
ROUNDS = 9
FIELDS = [*VELOCITIES, *STRESSES, *MEMORIES]
MATERIALS = [Material(1000, 1500, 0, 1), Material(1850, 2800, 1500, 60, 120)]

# For a cell: each kernel reads what it needs once, with a byte of the map, and
# writes what it changes once.
KERNEL_BYTES = {"stress": 4 * (15 + 12) + 1, "velocity": 4 * (9 + 3) + 1}
FUSED_BYTES = 4 * (15 + 15) + 1
# For each kernel and each axis on which a cell is in the absorbing layer.
LAYER_BYTES = 4 * (3 + 3)


def make_model(size: int) -> Model:
    """A ball of bone in each tile of water."""
    z, y, x = np.indices((TILE,) * 3) - 40
    tile = (x * x + y * y + z * z < 20**2).astype(np.uint8)
    return Model(np.tile(tile, (size // TILE,) * 3), MATERIALS, 5e-4, 5e5)


def from_random_fields(size: int, device: ml.Device | str) -> Simulation:
    simulation = Simulation(make_model(size), duration=1e-3, device=device)
    random = np.random.default_rng(0)
    for name in FIELDS:
        tile = random.standard_normal((TILE,) * 3, np.float32)
        tile *= 1 if name in VELOCITIES else 1e6
        slab = np.tile(tile, (1, size // TILE, size // TILE))
        for first in range(0, size, TILE):
            simulation.memory.write(simulation.buffers[name][first:][:TILE], slab)
    return simulation


def verify_far_corner(large: Simulation) -> None:
    """Against one tile on the CPU, where that tile's near walls cannot be felt."""
    steps = 3
    small = from_random_fields(TILE, "cpu")
    small.advance(steps)
    large.advance(steps)
    kept = TILE - small.model.margin - 2 * RIM * steps
    corner = (slice(-kept, None),) * 3
    for name in FIELDS:
        wanted = small.field(name)[corner]
        error = large.memory.read(large.buffers[name][-kept:])[corner] - wanted
        if not np.linalg.norm(error) < 1e-4 * np.linalg.norm(wanted):
            sys.exit(f"{name} differs from the CPU's.")


def median_seconds(
    works: dict[str, Callable[[], object]], repeats: int, wait: Callable[[], None]
) -> dict[str, float]:
    """For one run of each. They take turns, and the first round is a warm-up."""
    samples: dict[str, list[float]] = {name: [] for name in works}
    for _ in range(1 + ROUNDS):
        for name, work in works.items():
            wait()
            start = time.perf_counter()
            for _ in range(repeats):
                work()
            wait()
            samples[name].append((time.perf_counter() - start) / repeats)
    return {name: statistics.median(times[1:]) for name, times in samples.items()}


def measure_bandwidth(size: int, device: ml.Device) -> float:
    simulation = from_random_fields(size, device)
    verify_far_corner(simulation)
    source, target = (simulation.memory.zeros(4, size, size, size) for _ in range(2))
    for part in range(4):
        source[part] = simulation.buffers[FIELDS[part]]
    works: dict[str, Callable[[], object]] = {
        "copy": lambda: target.__setitem__(..., source),
        "step": lambda: simulation.advance(1),
    }
    for name, (kernel, arguments, threads) in simulation.calls.items():
        works[name] = functools.partial(kernel, *arguments, threads=threads)
    seconds = median_seconds(works, 5, simulation.memory.wait)

    side = size - 2 * RIM
    in_layer = 3 * 2 * simulation.model.layer_cells * side**2 * LAYER_BYTES
    moved = {name: side**3 * each + in_layer for name, each in KERNEL_BYTES.items()}
    moved = {"copy": 2 * source.nbytes, **moved, "step": sum(moved.values())}
    rates = {name: moved[name] / seconds[name] for name in moved}
    print(f"{size}^3 cells: {side**3 / seconds['step'] / 1e9:.2f} billion a second")
    for name, rate in rates.items():
        print(
            f"  {name:<10}{seconds[name] * 1e3:9.3f} ms {rate / 1e9:8.1f} GB/s "
            f"{rate / rates['copy']:7.1%}"
        )
    fused = (side**3 * FUSED_BYTES + 2 * in_layer) / seconds["step"] / rates["copy"]
    print(f"  Counting only the bytes of one fused kernel, a step has {fused:.1%}")
    return rates["step"] / rates["copy"]


def measure_recording(device: ml.Device, repeats: int) -> float:
    model = make_model(TILE)
    time_step = 0.9 * model.largest_time_step
    square = np.argwhere(np.ones((1, 16, 16)))
    sources = Sources(square + 14, lambda t: np.sin(2 * math.pi * 5e5 * t), 1e12)
    duration = (2 + ROUNDS) * repeats * time_step
    recorded, separate = (
        Simulation(
            model, duration, sources, square + 16, track_peak=True, device=device
        )
        for _ in range(2)
    )
    # All by position, which is the quickest way to call a kernel.
    calls = [(*call, call.takes_step) for call in separate.calls.values()]

    def call_each() -> None:
        for kernel, arguments, threads, takes_step in calls:
            if takes_step:
                arguments[-1] = separate.steps_done
            kernel(*arguments, threads=threads)
        separate.steps_done += 1

    recorded.advance(repeats)
    for _ in range(repeats):
        call_each()
    traces = recorded.traces()
    if not traces.any() or not np.array_equal(traces, separate.traces()):
        sys.exit("The recorded steps differ from the separate calls.")
    works = {"separate": call_each, "recorded": lambda: recorded.advance(1)}
    seconds = median_seconds(works, repeats, recorded.memory.wait)
    print(f"{TILE}^3 cells, {len(calls)} launches a step")
    for name, each in seconds.items():
        print(f"  {name:<10}{each * 1e6:9.1f} us")
    return seconds["separate"] / seconds["recorded"]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", help="default: the best one")
    parser.add_argument("--size", type=int, help="default: 512, or 128 on the CPU")
    options = parser.parse_args()
    device = ml.Device(options.device)
    on_cpu = device.name == "cpu"
    size = (128 if on_cpu else 512) if options.size is None else options.size
    if size < TILE or size % TILE:
        parser.error(f"--size must be a multiple of {TILE}")

    print(f"{device.description}: medians of {ROUNDS} rounds")
    share = measure_bandwidth(size, device)
    gain = measure_recording(device, 10 if on_cpu else 500)
    print(f"A step moves its bytes at {share:.1%} of the copy rate (target: 70%).")
    print(f"A recorded step is {gain:.2f} times as fast as its calls (target: 1.5).")
    return 0 if on_cpu or (share >= 0.7 and gain >= 1.5) else 1


if __name__ == "__main__":
    sys.exit(main())
