"""BabelViscoFDTD's MLX and py-metal-compute back ends against its C solver."""

import sys
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest

from .harness import client, launching

C_SOLVER, METALCOMPUTE, MLX = 0, 3, 4
STEPS = 60
FIELDS = ["Vx", "Vy", "Vz", "Sigmaxx", "Sigmaxy", "Pressure"]


def simulate(backend):
    """A pulse in water that meets a lossy solid, inside absorbing walls."""
    shape, frequency, step = (26, 28, 31), 5e5, 4e-8
    # Density, longitudinal and shear speeds, and their attenuations.
    materials = np.array([[1000, 1500, 0, 0, 0], [1800, 2500, 1300, 60, 120]], float)
    material, source, sensor = np.zeros((3, *shape), np.uint32)
    material[9:16, 10:19, 14:19] = 1
    source[10:15, 11:16, 10] = 1
    sensor[8:18, 13, 8:22] = 1
    pulse = np.sin(2 * np.pi * frequency * step * np.arange(STEPS))
    model = client("BabelViscoFDTD.PropagationModel").PropagationModel()
    sensors, last, rms, peak, _ = model.StaggeredFDTD_3D_with_relaxation(
        *(material, materials, frequency, source, pulse[None]),
        SpatialStep=4e-4,
        DurationSimulation=(STEPS - 0.5) * step,
        SensorMap=sensor,
        Ox=np.zeros(shape),
        Oy=np.zeros(shape),
        Oz=np.ones(shape),
        DT=step,
        NDelta=6,
        SelRMSorPeak=3,
        SelMapsRMSPeakList=FIELDS,
        SelMapsSensorsList=FIELDS,
        SensorSubSampling=2,
        COMPUTING_BACKEND=backend,
        DefaultGPUDeviceName="",
        SILENT=1,
    )
    groups = {"sensors": sensors, "last": last, "rms": rms, "peak": peak}
    return {
        f"{group} {name}": values
        for group, fields in groups.items()
        for name, values in fields.items()
    }


@pytest.fixture
def solver_on_path(monkeypatch):
    # The wheel puts the C solver in the package, and imports it from the top.
    folder = Path(find_spec("BabelViscoFDTD").origin).parent
    monkeypatch.setattr(sys, "path", [*sys.path, str(folder)])


@pytest.mark.filterwarnings("ignore:Conversion of an array with ndim")
@pytest.mark.usefixtures("solver_on_path")
@pytest.mark.parametrize(
    ("backend", "regions"), [(MLX, 1), (METALCOMPUTE, 7)], ids=["mlx", "metalcompute"]
)
def test_simulation(backend, regions):
    # Each region's stress and velocity at every step, the sensors at every other.
    with launching(2 * regions * STEPS + STEPS // 2):
        results = simulate(backend)
    with launching(0):
        expected = simulate(C_SOLVER)
    del expected["last Sigma_xz"]  # Only the C solver returns this field.
    assert results.keys() == expected.keys()
    for name, wanted in expected.items():
        largest = np.abs(wanted).max()
        assert largest > 0, name
        np.testing.assert_allclose(
            results[name], wanted, rtol=0, atol=1e-4 * largest, err_msg=name
        )
