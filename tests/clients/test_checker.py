"""Real faults in the unmodified packages, which the checker must find."""

import mmap
from unittest.mock import patch

import metalloid as ml
import numpy as np
import pytest

from .harness import client, mx, normal


def definition_of(make_kernel):
    """The arguments that a client's factory gives to metal_kernel."""
    with patch.object(mx.fast, "metal_kernel", lambda **definition: definition):
        return make_kernel()


def lines_of(finding, source):
    numbers = filter(None, (finding.other_line, finding.line))
    return [source.split("\n")[number - 1].strip() for number in numbers]


def check_loss(name, direction, logits):
    """Calls the kernel as the client's own wrapper does."""
    losses = client("mlx_lm.tuner.losses")
    definition = definition_of(getattr(losses, f"_make_{name}_{direction}_kernel"))
    rows, vocabulary = logits.shape
    per_row = np.ones(rows, logits.dtype)
    extra_inputs = len(definition["input_names"]) - 2
    shapes = [logits.shape if direction == "backward" else (rows,)]
    report = ml.metal_kernel(**definition).check(
        inputs=[logits, logits, *[per_row] * extra_inputs],
        output_shapes=shapes * len(definition["output_names"]),
        output_dtypes=[logits.dtype] * len(definition["output_names"]),
        template=[("T", logits.dtype), ("V", vocabulary)],
        grid=(1024, rows, 1),
        threadgroup=(1024, 1, 1),
        max_threads=2**16,
    )
    return report, definition["source"]


@pytest.mark.parametrize("direction", ["forward", "backward"])
@pytest.mark.parametrize("name", ["kl", "js"])
def test_losses_overwrite_their_maxima_while_others_read_them(name, direction):
    report, source = check_loss(name, direction, np.array(normal(8, 4400)))
    errors = [f for f in report.findings if f.severity == "error"]
    assert {(f.kind, f.buffer, f.file) for f in errors} == {
        ("race", "shared", "source")
    }
    assert [
        "max_q = shared[simd_lane_id * 2 + 0];",
        "shared[simd_group_id * 2 + 0] = sum_exp_q;",
    ] in [lines_of(f, source) for f in errors]


@pytest.mark.parametrize(("rows", "wraps"), [(28_269, False), (28_270, True)])
def test_kl_loss_wraps_to_an_address_in_bounds(rows, wraps):
    # 17 GB of zero pages, nearly all of which are never touched.
    vocabulary, no_reserve = 151_936, 0x4000
    flags = mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS | no_reserve
    pages = mmap.mmap(-1, rows * vocabulary * 4, flags)
    logits = np.frombuffer(pages, np.float32).reshape(rows, vocabulary)
    report, source = check_loss("kl", "forward", logits)
    assert report.sampled
    overflows = [f for f in report.findings if f.kind == "overflow"]
    assert [(lines_of(f, source), f.threads[0][1]) for f in overflows] == wraps * [
        (["logits_q += out_idx * V;"], 28_269),
        (["logits_p += out_idx * V;"], 28_269),
    ]


def test_encodec_lstm_overruns_its_outputs_above_batch_one():
    lstm = client("mlx_audio.codec.models.encodec.encodec").lstm_custom

    def step(batch):
        return lstm(normal(batch, 3, 64), normal(batch, 64), normal(batch, 16), 0)

    was_on = ml._core.checks_every_launch()
    ml.set_check_every_launch(True)
    try:
        step(1)
        with pytest.raises(ml.CheckError) as caught:
            step(2)
    finally:
        ml.set_check_every_launch(was_on)
    for words in (
        "source:20: error: write past the end of 'cell_state', which has 32 elements",
        "20 | cell_state[elem] = f * cell[elem] + i * g;",
        "write past the end of 'hidden_state'",
    ):
        assert words in str(caught.value)
