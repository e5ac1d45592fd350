"""Runs a client's function with and without its kernels, and compares."""

import sys
from contextlib import ExitStack, contextmanager
from importlib import import_module
from unittest.mock import patch

import metalloid as ml
import numpy as np
import pytest

mx = pytest.importorskip("mlx.core")
nn = pytest.importorskip("mlx.nn")
tree_flatten = pytest.importorskip("mlx.utils").tree_flatten

# Relative to an element's size plus the array's root mean square.
TOLERANCE = {mx.float32: 5e-5, mx.float16: 4e-3, mx.bfloat16: 3e-2}


def normal(*shape, dtype=mx.float32, scale=1.0):
    return (scale * mx.random.normal(shape)).astype(dtype)


def uniform(*shape, low=0.0, high=1.0, dtype=mx.float32):
    return mx.random.uniform(low, high, shape).astype(dtype)


def integers(high, *shape, dtype=mx.int32):
    return mx.random.randint(0, high, shape).astype(dtype)


def wide(x):
    return x.astype(mx.float32)


def rms_norm(x, eps):
    return wide(x) * mx.rsqrt(mx.mean(wide(x) ** 2, axis=-1, keepdims=True) + eps)


def attention(q, k, v, scale, allowed=True):
    """Grouped-query attention in float32. Axes: batch, head, token, feature."""
    k, v = (mx.repeat(wide(x), q.shape[1] // x.shape[1], axis=1) for x in (k, v))
    scores = mx.where(allowed, scale * wide(q) @ k.swapaxes(-1, -2), -mx.inf)
    return mx.softmax(scores, axis=-1) @ v


def token_mask(allowed):
    """Packs each row of flags into int32 words, lowest bit first."""
    octets = np.packbits(np.array(allowed), axis=-1, bitorder="little")
    return mx.array(octets.view(np.int32))


@contextmanager
def gates_shut():
    """Makes the clients take the paths that they take without Metal."""
    with ExitStack() as stack:

        def replace(owner, name, value):
            stack.enter_context(patch.object(owner, name, value))

        replace(mx.metal, "is_available", lambda: False)
        replace(mx, "default_device", lambda: "not the GPU")
        # mlx-vlm remembers that Metal was there, in flags and in caches.
        for name in ("models.kernels", "models.rope_utils"):
            if module := sys.modules.get(f"mlx_vlm.{name}"):
                replace(module, "_HAS_METAL", False)
        if module := sys.modules.get("mlx_vlm.turboquant"):
            for name, value in list(vars(module).items()):
                if name.endswith("_kernel") and hasattr(value, "cache_clear"):
                    replace(module, name, value.__wrapped__)
        yield


@contextmanager
def launching(count):
    """Fails unless Metalloid launches exactly `count` kernels in the block."""
    before = ml.launch_count()
    yield
    assert ml.launch_count() - before == count


def arrays_in(tree):
    arrays = [leaf for _, leaf in tree_flatten(tree) if leaf is not None]
    mx.eval(arrays)
    return arrays


def assert_close(result, expected, tolerance=None):
    assert result.shape == expected.shape
    if result.dtype not in TOLERANCE:
        assert expected.any()
        np.testing.assert_array_equal(np.array(result), np.array(expected))
        return
    tolerance = tolerance or TOLERANCE[result.dtype]
    result, expected = np.array(wide(result)), np.array(wide(expected))
    # The huge values that mark masked elements must not set the scale.
    scale = np.sqrt(np.mean(expected[np.abs(expected) < 1e29] ** 2.0))
    assert scale > 0
    np.testing.assert_allclose(
        result, expected, rtol=tolerance, atol=tolerance * scale, equal_nan=False
    )


def check(run, reference=None, *, launches=1, tolerance=None):
    """Compares `run()` with `reference()`, which must launch nothing.

    The default reference is `run` itself with the gates shut: the package's
    own fallback in MLX operations.
    """
    with launching(launches):
        results = arrays_in(run())
    with gates_shut(), launching(0):
        expected = arrays_in((reference or run)())
    assert results
    for result, wanted in zip(results, expected, strict=True):
        assert_close(result, wanted, tolerance)


def client(name):
    """Imports a client's module. Call it in a test, when MLX is patched."""
    return import_module(name)
