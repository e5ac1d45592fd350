import metalloid as ml
import pytest

from .translation import run_on_model


@pytest.fixture(params=["cpu", "cuda", "model"])
def run_source(request, build_dir, tmp_path):
    """Runs kernel `k` of a source on one group of 32 threads."""
    if request.param == "cuda" and "cuda:0" not in ml.devices():
        pytest.skip("Not run: this machine has no CUDA device.")

    def run(source, *arguments):
        path = tmp_path / f"{hash(source):x}.metal"
        path.write_text(source)
        if request.param == "model":
            run_on_model(build_dir / "bin", path, "k", (32, 1, 1), arguments)
        else:
            ml.load(path, request.param)["k"](*arguments, groups=1, group_size=32)

    return run
