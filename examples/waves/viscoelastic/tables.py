"""The read-only buffers of kernels.metal, by its names, worked out on the host."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .model import RIM, Model, Sources

Tables = dict[str, NDArray[Any]]

#: What the layer would reflect at normal incidence, were the grid infinitely fine.
_REFLECTION = 1e-4


def material_tables(model: Model, time_step: float) -> Tables:
    scale = time_step / model.cell_size
    moduli = np.array([each.moduli(model.frequency) for each in model.materials])
    p_modulus, p_loss, s_modulus, s_loss = moduli.T * scale
    is_solid = s_modulus > 0
    stiffness = np.where(is_solid, s_modulus, 1)
    # In quarters, so that the sum over an edge's four cells is their mean.
    shear = [np.where(is_solid, 1 / stiffness, np.inf) / 4, s_loss / stiffness / 4]
    tables = {
        "p_modulus": p_modulus,
        "p_loss": p_loss,
        "s_modulus": s_modulus,
        "s_loss": s_loss,
        "shear": np.column_stack(shear),
        "density": np.array([each.density for each in model.materials]) / scale,
    }
    return {name: np.ascontiguousarray(t, np.float32) for name, t in tables.items()}


def memory_decay(model: Model, time_step: float) -> float:
    """What is left of a memory variable after one step."""
    half = math.pi * model.frequency * time_step
    return (1 - half) / (1 + half)


def layer_table(
    model: Model, time_step: float, axis: int, positions: range
) -> tuple[NDArray[np.int32], int]:
    """A `Layer` for each of these positions, and how many are in the layer."""
    length, width = model.shape[axis], max(model.layer_cells, 1)
    cells = np.array(positions)[:, None]
    places = cells + np.array([0.0, 0.5])
    depth = abs(places - (length - 1) / 2) - (length / 2 - model.margin)
    depth = np.clip(depth / width, 0, 1)
    thickness = width * model.cell_size
    damping = -1.5 * model.top_speed * math.log(_REFLECTION) / thickness * depth**2
    # The shift in frequency helps with waves that graze the layer.
    rate = damping + math.pi * model.frequency * (1 - depth)
    keep = np.exp(-rate * time_step)
    gain = damping / rate * (keep - 1)

    from_face = np.minimum(cells, length - 1 - cells)[:, 0]
    is_inside = (from_face >= RIM) & (from_face < model.margin)
    table = np.empty((len(positions), 5), np.int32)
    table[:, :4].view(np.float32)[:] = np.stack([keep, gain], axis=2).reshape(-1, 4)
    table[:, 4] = np.where(is_inside, np.cumsum(is_inside) - 1, -1)
    return table, int(is_inside.sum())


def _spread(values: ArrayLike, name: str, *shape: int) -> NDArray[np.float64]:
    given = np.asarray(values, np.float64)
    if given.shape not in (shape, shape[1:]) or not np.isfinite(given).all():
        raise ValueError(
            f"The sources' {name} must be finite, in the shape {shape} or "
            f"{shape[1:]}. They have the shape {given.shape}."
        )
    return np.broadcast_to(given, shape)


def source_tables(
    model: Model, time_step: float, steps: int, sources: Sources
) -> Tables:
    """`source_cells` are still rows of (z, y, x)."""
    cells = model.interior_cells(sources.cells, "source")
    count = len(cells)
    if len(np.unique(cells, axis=0)) != count:
        raise ValueError("Two sources share a cell. Give one source for each cell.")
    rates = _spread(sources.pressure_rates, "pressure_rates", count)
    accelerations = _spread(sources.accelerations, "accelerations", count, 3)
    delays = _spread(sources.delays, "delays", count)
    if (delays < 0).any():
        raise ValueError(f"A source's delay is {delays.min()}. Give 0 or more.")
    times = np.linspace(0, steps * time_step, 2 * steps + 1, dtype=np.float64)
    waveform = _spread(sources.waveform(times), "waveform's values", len(times))
    return {
        "source_cells": cells,
        "weights": (np.column_stack([rates, accelerations]) * time_step).astype("f4"),
        "delays": (delays / (time_step / 2)).astype(np.float32),
        "waveform": waveform.astype(np.float32),
    }
