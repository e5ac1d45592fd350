import dataclasses

import metalloid as ml
import numpy as np
import pytest
from viscoelastic import Material, Simulation

from .reference import reference_results
from .scene import SHAPE, STEPS, assert_agree, describe, results_of


@pytest.fixture(params=["cpu", "cuda:0"])
def device(request):
    if request.param not in ml.devices():
        pytest.skip("There is no NVIDIA GPU here.")
    return request.param


def test_two_sizes_at_once_are_both_right(device):
    scenes = [describe(SHAPE), describe((14, 15, 70))]
    simulations = [Simulation(**scene, device=device) for scene in scenes]
    for _ in range(STEPS):
        for simulation in simulations:
            simulation.advance(1)
    for scene, simulation in zip(scenes, simulations, strict=True):
        assert_agree(results_of(simulation), reference_results(**scene), 1e-5)


def on_cpu():
    return results_of(Simulation(**describe(), device="cpu"))


def test_cuda_agrees_with_the_cpu():
    if "cuda:0" not in ml.devices():
        pytest.skip("There is no NVIDIA GPU here.")
    assert_agree(results_of(Simulation(**describe(), device="cuda:0")), on_cpu(), 1e-4)


def test_the_metal_double_agrees_with_the_cpu(build_dir, run_scene):
    double = build_dir / "metal-double"
    if not (double / "CoreGraphics").exists():
        pytest.skip("The Metal double is built on x86-64 Linux only.")
    assert_agree(run_scene("metal", LD_LIBRARY_PATH=double), on_cpu(), 1e-4)


def test_a_launch_has_more_than_31_buffers_and_no_group_size():
    calls = Simulation(**describe(), device="cpu").calls
    assert sum(isinstance(each, np.ndarray) for each in calls["stress"].arguments) > 31
    assert not any(call.kernel.needs_group_size for call in calls.values())


@pytest.mark.slow
def test_the_checker_finds_nothing():
    simulation = Simulation(**describe(), device="cpu")
    simulation.advance(20)
    assert len(simulation.calls) == 5
    for name, (kernel, arguments, threads) in simulation.calls.items():
        report = kernel.check(*arguments, threads=threads)
        assert not report.sampled
        assert report.ok, report
        # It only remarks that plain Metal would not take so many buffers.
        remarks = [
            (each.kind, "37 buffer slots" in each.message) for each in report.findings
        ]
        assert remarks == ([("limit", True)] if name == "stress" else []), report


def changed(part, **changes):
    scene = describe()
    return {**scene, part: dataclasses.replace(scene[part], **changes)}


MISTAKES = {
    "positive, finite": lambda: changed("model", cell_size=float("nan")),
    "at least 13 cells": lambda: changed("model", material_map=np.zeros((9, 9), int)),
    "holds 3, but": lambda: changed("model", material_map=np.full(SHAPE, 3)),
    "no stiffness": lambda: changed("model", materials=[Material(1, 100, 90)]),
    "gain energy": lambda: changed("model", materials=[Material(1, 200, 90, 0, 50)]),
    "source at .5, 6, 6. is outside": lambda: changed("sources", cells=[(5, 6, 6)]),
    "share a cell": lambda: changed("sources", cells=[(6, 6, 6)] * 7),
    "Give 0 or more": lambda: changed("sources", delays=-1e-9),
    "pressure_rates must be": lambda: changed("sources", pressure_rates=[1, 2]),
    "sensor at .6, 6, 12. is outside": lambda: {**describe(), "sensors": [(6, 6, 12)]},
    "three integers": lambda: {**describe(), "sensors": [(6.5, 6, 6)]},
    "shorter duration": lambda: {**describe(), "duration": 40},
}


@pytest.mark.parametrize("words", MISTAKES)
def test_mistakes_are_refused(words):
    with pytest.raises(ValueError, match=words):
        Simulation(**MISTAKES[words](), device="cpu")


def test_it_does_not_run_past_its_duration():
    simulation = Simulation(**describe(), device="cpu")
    with pytest.raises(ValueError, match=f"but {STEPS} are left"):
        simulation.advance(STEPS + 1)
    assert simulation.steps_done == 0
