"""State-space models and linear attention. Results hold outputs, then final states."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from .launch import ceil_div, check, geometry, instance_of, launch
from .tensors import poisoned, random, tensor, unused

SEQUENCES, HEADS = 2, 4


def stepped(step, state, *inputs):
    """Inputs have the axes sequence, token, head."""
    outputs = []
    for token in zip(*(each.swapaxes(0, 1) for each in inputs), strict=True):
        output, state = step(state, *token)
        outputs.append(output)
    return np.concatenate([np.stack(outputs, axis=1).ravel(), state.ravel()])


def times(matrix, vector):
    return np.einsum("...ij,...j", matrix, vector)


def outer(a, b):
    return a[..., :, None] * b[..., None, :]


def ssm_conv(run):
    # The last reads a float4 at every float.
    cases = [("", 3, 1), ("_4", 4, 1), ("_batched", 3, 13), ("_batched_4", 4, 13)]
    for suffix, taps, tokens in cases:
        x, w = random(run, (SEQUENCES, 37, tokens + taps - 1)), random(run, (37, taps))
        result, size = poisoned(run, (SEQUENCES, tokens, 37)), 16 if tokens > 1 else 1
        name, groups = (
            f"ssm_conv_f32_f32{suffix}",
            (37, ceil_div(tokens, size), SEQUENCES),
        )
        launch(run, name, [x, w, result], groups, size, None, {"nc": taps})
        y = np.einsum("sctk,ck->stc", sliding_window_view(x.values, taps, -1), w.values)
        check(run, result, y / (1 + np.exp(-y)))


class Mamba:
    STATE = 64

    def __init__(self, run, tokens, width, decays):
        self.run, self.width = run, width
        states = random(run, (3, HEADS, width, self.STATE))
        x = random(run, (SEQUENCES, tokens, HEADS, width))
        dt = random(run, (SEQUENCES, tokens, HEADS))
        a = tensor(-run.rng.uniform(0.02, 0.3, (HEADS, decays)))
        b, c = (random(run, (SEQUENCES, tokens, 2, self.STATE)) for _ in range(2))
        ids = tensor([2, 0], "i32")

        def step(state, x, dt, b, c):
            state = state * np.exp(dt[..., None] * a.values)[:, :, None]
            state = state + outer(dt[..., None] * x, b)
            return times(state, c), state

        by_head = (np.repeat(each.values, HEADS // 2, axis=2) for each in (b, c))
        steps, start = np.logaddexp(0, dt.values), states.values[ids.values]
        self.expected = stepped(step, start, x.values, steps, *by_head)
        self.result = poisoned(run, self.expected.shape)
        self.tensors = [states, x, dt, a, b, c, ids, self.result]
        sizes = geometry(*self.tensors)
        self.fields = {f"ns{n}": sizes[f"nb{n}"] // 4 for n in (12, 21, 42, 52)}
        self.fields |= {"d_state": self.STATE, "d_inner": width, "n_head": HEADS}
        self.fields |= {"n_group": 2, "n_seqs": SEQUENCES, "K": 1}
        self.fields |= {"n_seq_tokens_total": tokens, "s_off": x.data.size}

    def scan(self, name, groups, size, floats, **fields):
        grid = (groups, HEADS, SEQUENCES), size
        launch(self.run, name, self.tensors, *grid, 4 * floats, **self.fields | fields)

    def scan_in_turn(self, name, **fields):
        self.scan(name, self.width, self.STATE, 34 * self.STATE // 32, **fields)


def ssm_scan(run):
    model = Mamba(run, 7, 5, Mamba.STATE)
    model.scan_in_turn("ssm_scan_f32", n_seq_tokens=7)
    check(run, model.result, model.expected)


def ssm_scan_chunked(run):
    """Whole chunks of 64 tokens go through matrix products, and the rest in turn."""
    model = Mamba(run, 131, 64, 1)
    floats = 3 * 64 + 64 * 64 + 4 * 8 * 64 + 4 * 2 * 64
    model.scan("ssm_scan_ssd_mma_f32", 1, 128, floats, n_seq_tokens=128)
    model.scan_in_turn("ssm_scan_f32_tail", n_seq_tokens=3, token_offset=128)
    check(run, model.result, model.expected)


def rwkv(run):
    tokens, shape = 7, (SEQUENCES, 7, HEADS, 64)
    r, k, v, a, b = (run.normal(shape, scale=0.3) for _ in range(5))
    decay = run.rng.uniform(0.5, 1, shape).astype(np.float32)
    bonus, state = run.normal((HEADS, 64)), run.normal((SEQUENCES, HEADS, 64, 64))

    def version_6(state, r, k, v, decay):
        output = times((state + outer(bonus * k, v)).swapaxes(2, 3), r)
        return output, decay[..., None] * state + outer(k, v)

    def version_7(state, r, k, v, decay, a, b):
        state = state * decay[:, :, None] + outer(v, k) + outer(times(state, a), b)
        return times(state, r), state

    for name, step, inputs, arguments in [
        ("rwkv_wkv6_f32", version_6, [r, k, v, decay], [k, v, r, bonus, decay]),
        ("rwkv_wkv7_f32", version_7, [r, k, v, decay, a, b], [r, decay, k, v, a, b]),
    ]:
        expected = stepped(step, *(each.astype(float) for each in [state, *inputs]))
        result = run.output(expected.shape)
        sizes = SEQUENCES, SEQUENCES * tokens, HEADS * 64, HEADS
        grid = {"groups": SEQUENCES * HEADS, "group_size": 64}
        run.launch(instance_of(name), *arguments, state, result, *sizes, **grid)
        run.check(result, expected, atol=1e-5 * abs(expected).max())


def gated_delta_net(run):
    def step(state, q, k, v, gate, beta):
        state = state * np.exp(gate)[:, :, None]
        state = state + outer(beta * (v - times(state, k)), k)
        return times(state, q) / np.sqrt(q.shape[-1]), state

    for width, gates in [(64, 1), (128, 128)]:
        shape = (SEQUENCES, 7, HEADS)
        q, v = random(run, (*shape, width)), random(run, (*shape, width))
        k = random(run, (*shape, width), scale=width**-0.5)
        gate = tensor(-run.rng.random((*shape, gates)))
        inputs = [q, k, v, gate, tensor(run.rng.random((*shape, 1)))]
        state = random(run, (SEQUENCES, HEADS, width, width))
        expected = stepped(step, state.values, *(each.values for each in inputs))
        result, simd_groups = poisoned(run, expected.shape), width // 32
        launch(
            run,
            f"gated_delta_net_f32_{simd_groups}",
            [*inputs, state, result, unused()],
            (32, HEADS, SEQUENCES),
            (32, simd_groups),
            constants={"ne30": gates},
            **dict.fromkeys(["ns02", "ns12", "ns22"], HEADS * width),
        )
        check(run, result, expected)


FAMILIES = [ssm_conv, ssm_scan, ssm_scan_chunked, rwkv, gated_delta_net]
