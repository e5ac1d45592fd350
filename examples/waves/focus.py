"""Focuses ultrasound through a curved layer of bone, and draws the pressure."""

import argparse
import math
import sys
from pathlib import Path

import metalloid as ml
import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray
from tqdm import tqdm
from viscoelastic import RIM, Material, Model, Simulation, Sources

FREQUENCY = 500e3
CYCLES = 5
SURFACE_PRESSURE = 100e3
WATER = Material(1000, 1500)
BONE = Material(1850, 2800, 1500, p_attenuation=60, s_attenuation=120)
BRAIN = Material(1040, 1560, p_attenuation=3)

# In metres. Depths count from the transducer, a flat phased disc.
WIDTH, DEPTH = 0.040, 0.054
APERTURE, FOCAL_DEPTH = 0.036, 0.032
BONE_DEPTH, BONE_THICKNESS, BONE_RADIUS = 0.0093, 0.005, 0.060
LAYER_CELLS = 10
MARGIN = RIM + LAYER_CELLS

#: When the middle of the burst would reach the focus in water alone.
FOCAL_TIME = (
    math.hypot(APERTURE / 2, FOCAL_DEPTH) / WATER.p_speed + CYCLES / FREQUENCY / 2
)


def burst(times: NDArray[np.float64]) -> NDArray[np.float64]:
    cycles = times * FREQUENCY
    window = np.sin(np.pi * np.minimum(cycles / CYCLES, 1)) ** 2
    return np.asarray(window * np.sin(2 * np.pi * cycles), np.float64)


def make_scene(cell_size: float) -> tuple[Model, Sources]:
    half = round(WIDTH / 2 / cell_size) + MARGIN
    across = np.arange(-half, half + 1) * cell_size
    depths = np.arange(-MARGIN, round(DEPTH / cell_size) + MARGIN + 1) * cell_size
    off_axis = np.hypot(across[:, None], across)
    material_map = np.zeros((len(depths), *off_axis.shape), np.uint8)
    for plane, depth in zip(material_map, depths, strict=True):
        radius = np.hypot(off_axis, BONE_DEPTH + BONE_RADIUS - depth)
        plane[radius < BONE_RADIUS] = 1
        plane[radius < BONE_RADIUS - BONE_THICKNESS] = 2
    model = Model(material_map, [WATER, BONE, BRAIN], cell_size, FREQUENCY, LAYER_CELLS)

    y, x = np.nonzero(off_axis <= APERTURE / 2)
    paths = np.hypot(off_axis[y, x], FOCAL_DEPTH)
    return model, Sources(
        cells=np.column_stack([np.full_like(y, MARGIN), y, x]),
        waveform=burst,
        pressure_rates=2 * WATER.p_speed * SURFACE_PRESSURE / cell_size,
        delays=(paths.max() - paths) / WATER.p_speed,
    )


def advance_to(simulation: Simulation, step: int, progress: "tqdm[object]") -> None:
    while simulation.steps_done < step:
        count = min(10, step - simulation.steps_done)
        simulation.advance(count)
        simulation.memory.wait()
        progress.update(count)


def draw(
    model: Model, moment: float, fields: list[NDArray[np.float32]], path: Path
) -> None:
    """The plane through the axis, without the absorbing layer."""
    inside = slice(MARGIN, -MARGIN)
    cut = inside, model.shape[1] // 2, inside
    pressure, peak = (field[cut] / 1e3 for field in fields)
    is_bone = model.material_map[cut] == 1
    depths, across = (np.arange(n) * model.cell_size * 1e3 for n in peak.shape)
    across -= across.mean()
    most = abs(pressure).max()
    panels = [
        (f"Pressure at {moment * 1e6:.0f} µs", pressure, "RdBu_r", -most, "black"),
        ("Peak pressure", peak, "magma", 0, "white"),
    ]
    figure = Figure(figsize=(9, 4.8), layout="constrained")
    for axes, (title, values, colours, least, ink) in zip(
        figure.subplots(1, 2), panels, strict=True
    ):
        image = axes.imshow(
            values,
            cmap=colours,
            vmin=least,
            vmax=abs(values).max(),
            extent=(across[0], across[-1], depths[-1], 0),
            interpolation="bicubic",
        )
        axes.contour(across, depths, is_bone, [0.5], colors=ink, linewidths=0.7)
        axes.text(-18.5, 15.2, "bone", color=ink)
        axes.plot(0, FOCAL_DEPTH * 1e3, "+", color="limegreen", markersize=10)
        axes.set(title=title, xlabel="mm from the axis", ylabel="Depth, mm")
        figure.colorbar(image, label="kPa")
    figure.savefig(path, dpi=100)


def run(options: argparse.Namespace, kind: type[Simulation], is_first: bool) -> None:
    model, sources = make_scene(options.cell_mm / 1e3)
    simulation = kind(
        model,
        duration=FOCAL_TIME + (DEPTH - FOCAL_DEPTH) / WATER.p_speed,
        sources=sources,
        time_step=options.time_step,
        track_peak=True,
        device=options.device,
    )
    resolution = WATER.p_speed / FREQUENCY / model.cell_size
    if is_first and round(resolution, 1) < 6:
        print(
            f"A wavelength has {resolution:.1f} cells, and needs 6 to be accurate.",
            file=sys.stderr,
        )
    title = f"{' x '.join(map(str, model.shape))} cells on {simulation.device.name}"
    with tqdm(
        desc=title, total=simulation.steps, unit="step", disable=not is_first
    ) as progress:
        advance_to(simulation, round(0.8 * FOCAL_TIME / simulation.time_step), progress)
        moment = simulation.steps_done * simulation.time_step
        pressure = simulation.field("pressure")
        advance_to(simulation, simulation.steps, progress)
    peak = simulation.field("peak")
    if is_first:
        in_brain = np.where(model.material_map == 2, peak, 0)
        plane = np.unravel_index(in_brain.argmax(), peak.shape)[0]
        print(
            f"Behind the bone the pressure peaks at {in_brain.max() / 1e3:.0f} kPa, "
            f"{(plane - MARGIN) * options.cell_mm:.1f} mm deep. The aim was "
            f"{FOCAL_DEPTH * 1e3:.0f} mm."
        )
        draw(model, moment, [pressure, peak], options.output)
        print(f"Drew {options.output}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--output", type=Path, default="waves.png", help="default: %(default)s")
    add("--cell-mm", type=float, default=0.5, help="default: %(default)s")
    add("--time-step", type=float, help="seconds; default: 0.9 of the stable limit")
    add("--device", help="cpu, cuda:0 or metal; default: the best one")
    add("--mpi", action="store_true", help="share the grid among mpiexec's ranks")
    options = parser.parse_args()
    coarsest = WATER.p_speed / FREQUENCY / 3 * 1e3
    if not 0.01 <= options.cell_mm <= coarsest:
        parser.error(
            f"--cell-mm must be from 0.01 to {coarsest:g}, a third of a wavelength"
        )
    if options.output.suffix not in (".png", ".pdf", ".svg"):
        parser.error("--output must end in .png, .pdf or .svg")
    if not options.output.parent.is_dir():
        parser.error(f"--output: there is no folder {options.output.parent}")

    if options.mpi:
        from viscoelastic import ranks

        with ranks.ending_job_on_failure():
            run(options, ranks.SplitSimulation, ranks.MPI.COMM_WORLD.rank == 0)
        return
    try:
        run(options, Simulation, is_first=True)
    except (ml.Error, ValueError, FloatingPointError, MemoryError, OSError) as error:
        sys.exit(f"{parser.prog}: {error}")


if __name__ == "__main__":
    main()
