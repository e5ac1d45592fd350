"""The solver's equations in float64, in tensor form and on whole arrays."""

import itertools

import numpy as np

from .scene import FIELDS

AXIS = {"x": 2, "y": 1, "z": 0}
PAIRS = ["xx", "yy", "zz", "xy", "xz", "yz"]
UPDATED = (slice(2, -2),) * 3


def shifted(values, cells, letter):
    return np.roll(values, -cells, AXIS[letter])


class Derivatives:
    """Staggered derivatives, stretched within the absorbing layer."""

    def __init__(self, model, time_step):
        self.model, self.time_step, self.psi = model, time_step, {}

    def of(self, name, values, letter, is_ahead):
        model, length = self.model, values.shape[AXIS[letter]]
        f = [shifted(values, n + is_ahead, letter) for n in (-2, -1, 0, 1)]
        plain = (f[0] - 27 * f[1] + 27 * f[2] - f[3]) / (24 * model.cell_size)

        place = np.arange(length) + (1 if is_ahead else 0.5)
        depth = np.maximum(model.margin - place, place - (length - model.margin))
        depth = np.clip(depth / model.layer_cells, 0, 1)
        depth = depth.reshape([-1 if n == AXIS[letter] else 1 for n in range(3)])
        most = 1.5 * np.log(1e4) * model.top_speed / model.layer_cells / model.cell_size
        damping, shift = most * depth**2, np.pi * model.frequency * (1 - depth)
        keep = np.exp(-(damping + shift) * self.time_step)
        psi = keep * self.psi.get((name, letter), 0)
        psi = psi - (1 - keep) * damping / (damping + shift) * plain
        self.psi[name, letter] = psi
        return plain + psi


def edge_moduli(shear, shear_loss, pair):
    a, b = pair
    corners = list(itertools.product((0, 1), repeat=2))

    def mean(values):
        return np.mean([shifted(shifted(values, m, a), n, b) for m, n in corners], 0)

    with np.errstate(divide="ignore", invalid="ignore"):
        modulus = 1 / mean(1 / shear)
        return modulus, modulus * mean(np.nan_to_num(shear_loss / shear))


def reference_results(model, duration, time_step, sources, sensors, track_peak):
    moduli = np.array([each.moduli(model.frequency) for each in model.materials])
    p, p_loss, s, s_loss = np.moveaxis(moduli[model.material_map], -1, 0)
    density = np.array([each.density for each in model.materials])[model.material_map]
    edges = {pair: edge_moduli(s, s_loss, pair) for pair in PAIRS[3:]}
    names = [f"v{a}" for a in AXIS] + [k + pair for k in "sr" for pair in PAIRS]
    fields = {name: np.zeros(model.shape) for name in [*names, "peak"]}
    derivatives = Derivatives(model, time_step)
    half = np.pi * model.frequency * time_step
    at_sources, at_sensors = tuple(sources.cells.T), tuple(sensors.T)
    steps = round(duration / time_step)
    times = np.arange(2 * steps + 1) * time_step / 2

    def played(time):
        return np.interp(time - sources.delays, times, sources.waveform(times), 0)

    traces = []
    for step in range(steps):
        gradient = {
            a + b: derivatives.of(f"v{a}", fields[f"v{a}"], b, a != b)
            for a, b in itertools.product(AXIS, repeat=2)
        }
        swelling = gradient["xx"] + gradient["yy"] + gradient["zz"]
        for pair in PAIRS:
            strain = gradient[pair] + gradient[pair[::-1]]
            if pair in edges:
                rate, loss = (modulus * strain for modulus in edges[pair])
            else:
                rate = (p - 2 * s) * swelling + s * strain
                loss = (p_loss - 2 * s_loss) * swelling + s_loss * strain
            old = fields[f"r{pair}"]
            new = ((1 - half) * old - 2 * half * loss) / (1 + half)
            fields[f"s{pair}"][UPDATED] += time_step * (rate + (old + new) / 2)[UPDATED]
            old[UPDATED] = new[UPDATED]
        for a in AXIS:
            push = sources.pressure_rates * played((step + 0.5) * time_step)
            fields[f"s{a}{a}"][at_sources] -= time_step * push
        for index, a in enumerate(AXIS):
            stresses = {b: "s" + "".join(sorted(a + b)) for b in AXIS}
            force = sum(
                derivatives.of(name, fields[name], b, a == b)
                for b, name in stresses.items()
            )
            mass = (density + shifted(density, 1, a)) / 2
            fields[f"v{a}"][UPDATED] += time_step * (force / mass)[UPDATED]
            kick = sources.accelerations[:, index] * played((step + 1) * time_step)
            fields[f"v{a}"][at_sources] += time_step * kick
        pressure = -(fields["sxx"] + fields["syy"] + fields["szz"]) / 3
        if track_peak:
            fields["peak"] = np.maximum(fields["peak"], abs(pressure))
        sensed = [pressure, fields["vx"], fields["vy"], fields["vz"]]
        traces.append(np.column_stack([values[at_sensors] for values in sensed]))

    # The solver keeps its memory variables as changes of stress in one step.
    for pair in PAIRS:
        fields[f"r{pair}"] *= time_step
    return {
        **{name: fields[name] for name in [*FIELDS, "peak"]},
        "sensed pressure": np.array(traces)[..., 0],
        "sensed velocity": np.array(traces)[..., 1:],
    }
