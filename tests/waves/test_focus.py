"""The example's own command."""

import re
from pathlib import Path

import pytest
import viscoelastic

FOCUS = Path(viscoelastic.__file__).parents[1] / "focus.py"
pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def drawing_packages():
    pytest.importorskip("matplotlib")
    pytest.importorskip("tqdm")


def test_it_draws_a_focus_behind_the_bone(run_python, tmp_path):
    picture = tmp_path / "focus.png"
    done = run_python(FOCUS, "--cell-mm", 0.8, "--output", picture)
    assert done.returncode == 0, done.stderr
    assert "100%" in done.stderr
    peak, depth = re.search(r"at (\d+) kPa, ([\d.]+) mm", done.stdout).groups()
    # Twice the pressure at the transducer, over a wavelength behind the bone, and
    # short of the aim. The quick grid is too coarse to say more, as it warns.
    assert float(peak) > 200
    assert 14.3 + 3 < float(depth) < 32
    assert "3.8 cells" in done.stderr
    pixels = pytest.importorskip("matplotlib.image").imread(picture)
    assert pixels.shape[:2] == (480, 900)


def test_it_refuses_an_unstable_time_step(run_python):
    done = run_python(FOCUS, "--time-step", 1e-7)
    assert done.returncode == 1
    assert re.fullmatch(
        r"focus.py: .* largest stable one is 8.\d+e-08 s.*\n", done.stderr
    )


def test_the_model_in_the_readme_runs():
    text = FOCUS.with_name("README.md").read_text("utf-8")
    names = {}
    exec(re.search(r"```python\n(.*?)```", text, re.DOTALL)[1], names)
    # The wave takes 5.4 of the 8 microseconds to arrive.
    signal = abs(names["signal"])
    assert signal[: len(signal) // 2].max() < 1e-3 * signal.max()
