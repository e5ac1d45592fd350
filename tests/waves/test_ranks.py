"""The split over MPICH's ranks, all on this machine."""

import shutil
from pathlib import Path

import pytest
from viscoelastic import Simulation

from .scene import describe, results_of

SCENE = Path(__file__).with_name("scene.py")


@pytest.fixture
def on_ranks(tmp_path_factory):
    """The options of run_python for this many ranks. Open MPI refuses to run as
    root, as tests in a container do."""
    pytest.importorskip("mpi4py")
    launcher = shutil.which("mpiexec.hydra") or pytest.skip("MPICH is not installed.")
    # Debian gives the library another name than mpi4py's wheel looks for.
    folder = tmp_path_factory.mktemp("mpi")
    for library in Path("/usr/lib").glob("*/libmpich.so.12"):
        (folder / "libmpi.so.12").symlink_to(library)
        break
    return lambda count: {
        "launcher": [
            launcher,
            "-launcher",
            "fork",
            "-hosts",
            "localhost",
            "-n",
            str(count),
        ],
        "LD_LIBRARY_PATH": folder,
        "MPI4PY_MPIABI": "mpich",
        "METALLOID_THREADS": "1",
        "UCX_TLS": "self,sm",
    }


# With 7, a slab is as thin as its halo, and the outer ones have no source.
@pytest.mark.parametrize(
    "count", [2, *(pytest.param(n, marks=pytest.mark.slow) for n in (4, 7))]
)
def test_ranks_give_the_bits_of_one(run_scene, on_ranks, count):
    expected = results_of(Simulation(**describe(), device="cpu"))
    results = run_scene("cpu", "split", **on_ranks(count))
    assert results.keys() == expected.keys()
    for name, wanted in expected.items():
        assert wanted.any(), name
        assert results[name].tobytes() == wanted.tobytes(), name


def test_a_rank_that_fails_ends_the_job_with_its_message(
    run_python, on_ranks, tmp_path
):
    done = run_python(SCENE, tmp_path / "out.npz", "cpu", "failing", **on_ranks(2))
    assert done.returncode != 0
    assert "Rank 1 of 2 failed: The scan's disk has gone." in done.stderr
    assert not any(tmp_path.iterdir())
