"""What the package adds to the operations. tests/ops has their results."""

import numpy as np
import pytest


@pytest.mark.parametrize(
    ("name", "keyword"),
    [
        ("rms_norm", {"axis": 0}),
        ("layer_norm", {"axis": None}),
        ("cross_entropy", {"axis": 0}),
        ("softmax", {"eps": 0.5}),
        ("sum", {"ignore_index": 0}),
        ("max", {"check_labels": False}),
    ],
)
def test_a_keyword_of_another_operation_is_refused(ml, random, name, keyword):
    labels = [np.zeros(3, np.int32)] if name == "cross_entropy" else []
    with pytest.raises(ml.ArgumentError, match=f"'{next(iter(keyword))}' is unknown"):
        getattr(ml.ops, name)(random(3, 3), *labels, **keyword)


def test_mlx_is_not_given_a_gradient_of_zero(ml, mx, random):
    x, weights = mx.array(random(8)), mx.array(random(8))

    def gradient_of(softmax):
        return mx.grad(lambda x: (softmax(x) * weights).sum())(x)

    with pytest.raises(ml.Error, match=r"^\[softmax\] .* mx.custom_function"):
        gradient_of(ml.ops.softmax)
    wrapped = mx.custom_function(ml.ops.softmax)
    wrapped.vjp(lambda _, dy, y: ml.ops.softmax_vjp(dy, y))
    np.testing.assert_allclose(wrapped(x), mx.softmax(x), atol=1e-6)
    np.testing.assert_allclose(gradient_of(wrapped), gradient_of(mx.softmax), atol=1e-6)


def test_a_repeated_call_sees_its_own_tensors_and_settings(ml, torch, gpu):
    """The second call of each kind makes only its launch again."""
    norm = torch.nn.functional.layer_norm
    for stream in [torch.cuda.current_stream(), torch.cuda.Stream()]:
        for offset, eps, axis in [(0, 1e-5, 0), (0, 0.5, 1), (1, 0.5, 1)] * 2:
            with torch.cuda.stream(stream):
                memory = torch.randn(40 * 64 + 1, device="cuda")
                x = memory[offset : offset + 40 * 64].view(40, 64)
                weight, bias = torch.randn(2, 64, device="cuda")
                pairs = [
                    (ml.ops.softmax(x, axis), x.softmax(axis)),
                    (ml.ops.sum(x, axis), x.sum(axis)),
                    (ml.ops.sum(x.T, axis), x.T.sum(axis)),
                ]
                for w, b in [
                    (weight, weight),
                    (weight, bias),
                    (None, bias),
                    (bias, None),
                ]:
                    pairs.append(
                        (ml.ops.layer_norm(x, w, b, eps), norm(x, (64,), w, b, eps))
                    )
                for ours, theirs in pairs:
                    torch.testing.assert_close(ours, theirs, atol=1e-4, rtol=1e-4)
