"""Where a framework has Metal itself, install() steps in only to check."""

import sys

import pytest


@pytest.fixture(params=[False, True])
def is_checking(request, ml):
    before = ml._core.checks_every_launch()
    ml.set_check_every_launch(request.param)
    yield request.param
    ml.set_check_every_launch(before)


def test_mlx(ml, mx, monkeypatch, is_checking):
    monkeypatch.setattr(mx.metal, "is_available", lambda: True)
    ml.mlx.install()
    try:
        assert (mx.fast.metal_kernel is ml.metal_kernel) == is_checking
        assert mx.gpu != mx.cpu
    finally:
        ml.mlx.uninstall()


def test_torch(ml, torch, monkeypatch, is_checking):
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)
    ml.torch.install()
    try:
        assert (torch.mps.compile_shader is ml.compile_shader) == is_checking
        assert torch.device("mps").type == "mps"
    finally:
        ml.torch.uninstall()


def test_tinygrad(ml, monkeypatch, is_checking):
    pytest.importorskip("tinygrad")
    stand_in = ml.tinygrad._runtime()
    monkeypatch.setattr(sys, "platform", "darwin")
    ml.tinygrad.install("cpu")
    try:
        found = sys.modules.get("tinygrad.runtime.ops_metal")
        assert (found is stand_in) == is_checking
    finally:
        ml.tinygrad.uninstall()
