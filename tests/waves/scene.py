"""A small simulation in which every term of the solver matters.

As a program, it saves the results: scene.py FILE DEVICE [split | failing]
"""

import sys

import numpy as np
from viscoelastic import Material, Model, Simulation, Sources

FIELDS = ["vx", "vy", "vz", "sxx", "syy", "szz", "sxy", "sxz", "syz", "rxx", "ryz"]
MATERIALS = [
    Material(1000, 1500, p_attenuation=5),
    Material(1850, 2800, 1500, 60, 120),
    Material(1200, 2300, 1100),
]
SHAPE = (19, 37, 18)
STEPS = 50


def describe(shape=SHAPE):
    """Simulation's arguments. Each interior plane has sources and sensors."""
    random = np.random.default_rng(shape)
    material_map = random.choice(3, shape, p=[0.1, 0.5, 0.4])
    model = Model(material_map, MATERIALS, 4e-4, 5e5, layer_cells=4)
    planes = np.arange(model.margin, shape[0] - model.margin)

    def cells():
        ends = np.subtract(shape[1:], model.margin)
        rest = random.integers(model.margin, ends, (len(planes), 2))
        return random.permutation(np.column_stack([planes, rest]))

    time_step = 0.9 * model.largest_time_step
    return {
        "model": model,
        "duration": STEPS * time_step,
        "time_step": time_step,
        "sources": Sources(
            cells(),
            lambda times: np.sin(2 * np.pi * 5e5 * times),
            pressure_rates=1e12 * random.standard_normal(len(planes)),
            accelerations=3e5 * random.standard_normal((len(planes), 3)),
            delays=random.uniform(0, 5e-7, len(planes)),
        ),
        "sensors": cells(),
        "track_peak": True,
    }


def results_of(simulation):
    simulation.advance()
    traces = simulation.traces()
    return {
        **{name: simulation.field(name) for name in [*FIELDS, "peak"]},
        "sensed pressure": traces[..., 0],
        "sensed velocity": traces[..., 1:],
    }


def assert_agree(results, expected, tolerance):
    """In the relative L2 norm."""
    assert results.keys() == expected.keys()
    for name, wanted in expected.items():
        error = np.linalg.norm(results[name].astype(float) - wanted)
        assert error < tolerance * np.linalg.norm(wanted.astype(float)), name


def main(path, device, mode=None):
    if mode is None:
        np.savez(path, **results_of(Simulation(**describe(), device=device)))
        return
    from viscoelastic import ranks

    rank = ranks.MPI.COMM_WORLD.rank
    with ranks.ending_job_on_failure():
        simulation = ranks.SplitSimulation(**describe(), device=device)
        if mode == "failing" and rank == 1:
            simulation.advance(3)
            raise OSError("The scan's disk has gone.")
        results = results_of(simulation)
        if rank == 0:
            np.savez(path, **results)


if __name__ == "__main__":
    main(*sys.argv[1:])
