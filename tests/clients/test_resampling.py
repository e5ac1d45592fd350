"""Interpolation of images, and convolution of sound."""

import pytest

from .harness import check, client, mx, normal, uniform

KERNELS = "mlx_vlm.models.kernels"


@pytest.mark.parametrize("size", [(23, 37), (5, 7)], ids=["up", "down"])
@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("nearest_interpolate", {}),
        ("bicubic_interpolate", {}),
        ("bicubic_interpolate", {"align_corners": True}),
        ("bicubic_interpolate", {"antialias": True}),
    ],
    ids=["nearest", "bicubic", "aligned", "antialiased"],
)
def test_interpolation(name, options, size):
    interpolate, image = getattr(client(KERNELS), name), normal(2, 3, 11, 13)
    check(lambda: interpolate(image, size, **options))


def test_grid_sample():
    module = client(KERNELS)
    image, grid = normal(2, 9, 11, 5), uniform(2, 6, 7, 2, low=-1.2, high=1.2)
    check(lambda: module.grid_sample(image, grid))


@pytest.mark.parametrize("dtype", [mx.float32, mx.float16], ids=str)
def test_depthwise_convolution(dtype):
    module = client("mlx_audio.sts.models.mossformer2_se.depthwise_conv1d_kernel")
    x, weight = normal(2, 21, 6, dtype=dtype), normal(6, 5, 1, dtype=dtype)
    check(lambda: module.depthwise_conv1d(x, weight, padding=2, groups=6))
