"""The library's own operations give the checker nothing to report."""

import metalloid as ml
import numpy as np
import pytest

from .harness import floats


def labels(x):
    return np.arange(len(x), dtype=np.int32)


OPERATIONS = {
    "softmax": ml.ops.softmax,
    "logsumexp": ml.ops.logsumexp,
    "rms_norm": lambda x: ml.ops.rms_norm(x, x[0]),
    "layer_norm": lambda x: ml.ops.layer_norm(x, x[0], x[1]),
    "cross_entropy": lambda x: ml.ops.cross_entropy(x, labels(x)),
    "row_max": lambda x: ml.ops.max(x, 1),
    "column_sum": lambda x: ml.ops.sum(x, 0),
    "softmax_vjp": lambda x: ml.ops.softmax_vjp(x, x),
    "layer_norm_vjp": lambda x: ml.ops.layer_norm_vjp(x, x, x[0]),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", OPERATIONS)
def test_no_false_alarm(name, capfd):
    ml.set_check_every_launch(True)
    try:
        OPERATIONS[name](floats(7 * 1301).reshape(7, 1301))
    finally:
        ml.set_check_every_launch(False)
    assert not capfd.readouterr().err


@pytest.mark.slow
def test_no_false_alarm_in_matrix_work(capfd):
    x = floats(2 * 20 * 24).reshape(1, 2, 20, 24)
    tuning = {"use_libraries": False, "use_simdgroups": True}
    ml.set_check_every_launch(True)
    try:
        ml.ops.matmul(x, x.swapaxes(2, 3), tuning=tuning)
        ml.ops.attention(x, x, x, causal="top_left", tuning=tuning)
    finally:
        ml.set_check_every_launch(False)
    assert not capfd.readouterr().err
