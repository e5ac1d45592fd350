"""The gated delta recurrence: by steps, by chunks, and its gradient."""

import numpy as np

from .cases import Case, ceil_div, launch_by_name, uniform
from .headers import kernel
from .types import BFLOAT, FLOAT, HALF, epsilon, wide

STEPS, HEADS, SIZE, CHECKPOINT = 11, 16, 128, 4
SHAPE = (STEPS, HEADS, SIZE)


def inputs_of(run, dtype):
    return {
        "q": run.normal(SHAPE, dtype, SIZE**-0.5),
        "k": run.normal(SHAPE, dtype, SIZE**-0.5),
        "v": run.normal(SHAPE, dtype),
        "g": uniform(run, SHAPE[:2], FLOAT, 0.5, 1),
        "beta": uniform(run, SHAPE[:2], FLOAT, 0, 1),
        "state_in": run.normal((HEADS, SIZE, SIZE)),
    }


def recurrence(q, k, v, g, beta, state_in):
    """The outputs, and the state before each step and after the last."""
    outputs, states = [], [state_in]
    for t in range(STEPS):
        state = states[-1] * g[t, :, None, None]
        change = (v[t] - np.einsum("hvk,hk->hv", state, k[t])) * beta[t, :, None]
        states.append(state + change[:, :, None] * k[t, :, None, :])
        outputs.append(np.einsum("hvk,hk->hv", states[-1], q[t]))
    return np.array(outputs), np.array(states)


def launch(run, instance, values, rows_per_simdgroup=1):
    threads = (32, SIZE // rows_per_simdgroup, HEADS)
    values = values | {"T": STEPS}
    launch_by_name(run, instance, values, threads=threads, group_size=(32, 4))


def check_forward(run, instance, rows_per_simdgroup):
    inputs = inputs_of(run, instance.arguments[0])
    y, state = run.output(SHAPE, instance.arguments[0]), run.output((HEADS, SIZE, SIZE))
    launch(run, instance, inputs | {"y": y, "state_out": state}, rows_per_simdgroup)
    outputs, states = recurrence(*map(wide, inputs.values()))
    run.check(y, outputs, epsilon(y.dtype) / 2, 1e-5)
    run.check(state, states[-1], atol=1e-5)


def check_gradient(run, instance):
    """Along a random direction for each head and input, by a complex step."""
    inputs = inputs_of(run, instance.arguments[0])
    exact = {name: wide(values) for name, values in inputs.items()}
    cache = recurrence(**exact)[1][:-1:CHECKPOINT].swapaxes(0, 1).astype(FLOAT, "C")
    cot_o, cot_h = run.normal(SHAPE, inputs["v"].dtype), run.normal((HEADS, SIZE, SIZE))
    # The kernel adds to the first four.
    gradients = {n: np.zeros(inputs[n].shape, FLOAT) for n in ("q", "k", "g", "beta")}
    gradients |= {n: run.output(inputs[n].shape) for n in ("v", "state_in")}
    values = inputs | {"b": inputs["beta"], "cot_o": cot_o, "cot_h": cot_h}
    values |= zip(["dq", "dk", "dg", "db", "dv", "dh"], gradients.values(), strict=True)
    launch(run, instance, values | {"state_cache": cache})
    for name, gradient in gradients.items():
        direction = run.rng.standard_normal(gradient.shape)
        y, states = recurrence(**exact | {name: exact[name] + 1e-20j * direction})
        loss = (y * wide(cot_o)).sum((0, 2)) + (states[-1] * cot_h).sum((1, 2))
        terms = np.moveaxis(gradient * direction, 0 if name == "state_in" else 1, 0)
        terms = terms.reshape(HEADS, -1)
        run.check(terms.sum(1), loss.imag * 1e20, atol=1e-5 * abs(terms).sum(1))


def check_gate_gradient(run, instance):
    """Sums from each step to the end of its chunk, and divides by the gate."""
    chunk, steps = instance.arguments[1], 37
    g, dg = uniform(run, (steps, HEADS), FLOAT, 0.5, 1), run.normal((steps, HEADS))
    t = np.arange(steps)
    expected = np.triu(t[:, None] // chunk == t // chunk) @ wide(dg) / g
    threads = (HEADS, ceil_div(steps, chunk))
    run.launch(instance, g, dg, steps, HEADS, HEADS, threads=threads)
    run.check(dg, expected, atol=1e-5)


def families():
    sizes = (SIZE, SIZE, HEADS, HEADS)
    by_steps = kernel(
        "gated_delta_update.h:gated_delta_seq",
        *(HALF, *sizes, CHECKPOINT),
        save_state=False,
        vectorized_g=False,
    )
    by_chunks = kernel("gated_delta_update.h:gated_delta_fused_chunk", FLOAT, *sizes, 8)
    gradient = kernel(
        "gated_delta_update_vjp.h:gated_delta_vjp_seq",
        *(BFLOAT, *sizes, CHECKPOINT),
        vectorized_g=False,
    )
    gate = kernel("gated_delta_update_nax_vjp.h:gated_delta_dgamma_to_dg", FLOAT, 16)
    return {
        "gated_delta": [
            Case(check_forward, by_steps, 1),
            Case(check_forward, by_chunks, 8),
        ],
        "gated_delta_gradient": [
            Case(check_gradient, gradient),
            Case(check_gate_gradient, gate),
        ],
    }
