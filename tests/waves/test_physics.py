"""Waves in a uniform medium, against theory."""

from collections import defaultdict

import numpy as np
import pytest
from viscoelastic import Material, Model, Simulation, Sources

FREQUENCY = 5e5
OMEGA = 2 * np.pi * FREQUENCY
WATER = Material(1000, 1500, p_attenuation=20)
BONE = Material(1850, 2800, 1500, p_attenuation=60, s_attenuation=120)
LOSSLESS_BONE = Material(1850, 2800, 1500)
PERIOD = 1 / FREQUENCY


def ricker(times):
    phase = (np.pi * (times / PERIOD - 1.2)) ** 2
    return (1 - 2 * phase) * np.exp(-phase)


def uniform(material, shape, cell_size, **options):
    return Model(np.zeros(shape, np.uint8), [material], cell_size, FREQUENCY, **options)


def explosion(cell):
    return Sources([cell], ricker, pressure_rates=1e12)


def twist(cell):
    """The stencil's own curl of one point, about y. It makes S waves alone."""
    z, y, x = cell
    forces = defaultdict(lambda: np.zeros(3))
    for offset, weight in zip((-1, 0, 1, 2), (1, -27, 27, -1), strict=True):
        forces[z + offset, y, x][0] += weight
        forces[z, y, x + offset][2] -= weight
    return Sources(list(forces), ricker, accelerations=list(forces.values()))


@pytest.mark.parametrize(
    ("material", "wave"),
    [pytest.param(WATER, "p", marks=pytest.mark.slow), (BONE, "p"), (BONE, "s")],
    ids=["water", "bone_p", "bone_s"],
)
def test_speed_and_attenuation(material, wave):
    speed = getattr(material, f"{wave}_speed")
    attenuation = getattr(material, f"{wave}_attenuation")
    cell_size = speed * PERIOD / 10
    model = uniform(material, (52, 30, 30), cell_size)
    offsets = np.array([8, 22])
    simulation = Simulation(
        model,
        5.5 * PERIOD,
        (explosion if wave == "p" else twist)((14, 14, 14)),
        [(14 + offset, 14, 14) for offset in offsets],
        device="cpu",
    )
    simulation.advance()
    times = np.arange(simulation.steps) * simulation.time_step
    signals = simulation.traces()[:, :, 0 if wave == "p" else 1]
    near, far = np.exp(-1j * OMEGA * times) @ signals

    # An explosion's pressure goes as exp(-ikr) / r, and a twist's velocity as the
    # derivative of that. The twist's centre is half a cell ahead of its cell.
    distances = (offsets - (0.5 if wave == "s" else 0)) * cell_size
    gap = distances[1] - distances[0]
    wavenumber = OMEGA / speed
    for _ in range(20):
        shape = np.exp(-1j * wavenumber * distances) / distances
        if wave == "s":
            shape *= 1j * wavenumber + 1 / distances
        wavenumber += 1j * np.log(far / near * shape[0] / shape[1]) / gap

    print(f"{OMEGA / wavenumber.real:.1f} m/s, {-wavenumber.imag:.2f} Np/m")
    assert OMEGA / wavenumber.real == pytest.approx(speed, rel=0.01)
    assert -wavenumber.imag == pytest.approx(attenuation, rel=0.05)


def sensed_in_box(material, half_width, layer_cells):
    """Velocities beside a face, an edge and a corner of an interior 13 cells wide,
    from a source of P and S waves."""
    model = uniform(material, (2 * half_width + 1,) * 3, 3e-4, layer_cells=layer_cells)
    offsets = [(6, 0, 0), (0, -6, 0), (0, 0, 6), (-6, 0, -6), (0, 6, 6), (6, -6, 6)]
    sources = Sources([(half_width,) * 3], ricker, 3e12, (1e6, 2e6, 3e6))
    duration = 2.4 * PERIOD + 26 * model.cell_size / 1500
    sensors = np.add(offsets, half_width)
    simulation = Simulation(model, duration, sources, sensors, device="cpu")
    simulation.advance()
    return simulation.traces()[..., 1:]


@pytest.mark.parametrize(
    "material",
    [pytest.param(WATER, marks=pytest.mark.slow), LOSSLESS_BONE],
    ids=["water", "bone"],
)
def test_the_walls_reflect_under_one_percent(material):
    # Its own walls are thicker and further off, so their echoes cannot cancel.
    open_space = sensed_in_box(material, 24, layer_cells=13)

    def echoes(layer_cells):
        difference = sensed_in_box(material, 18, layer_cells) - open_space
        return abs(difference).max((0, 2)) / abs(open_space).max((0, 2))

    absorbed = echoes(layer_cells=10)
    print(f"{absorbed.max():.3%}")
    assert absorbed.max() < 0.01
    # Bare walls show that the echoes have time to come back.
    assert echoes(layer_cells=0).min() > 0.05


def test_the_largest_time_step_is_the_edge_of_stability(monkeypatch):
    model = uniform(BONE, (24, 24, 24), 4e-4, layer_cells=4)
    limit = model.largest_time_step

    def run(time_step):
        source = explosion((12, 12, 12))
        options = {"time_step": time_step, "track_peak": True, "device": "cpu"}
        simulation = Simulation(model, 500 * time_step, source, **options)
        simulation.advance()
        return abs(simulation.field("pressure")).max() / simulation.field("peak").max()

    with pytest.raises(ValueError, match="unstable") as refusal:
        run(1.001 * limit)
    offered = float(str(refusal.value).split("one is ")[1].split()[0])
    assert 0.999 * limit < offered <= limit
    assert run(offered) < 1e-3

    monkeypatch.setattr(Model, "largest_time_step", 2 * limit)
    with pytest.raises(FloatingPointError, match="blew up"):
        run(1.02 * limit)
