"""Which programs get the drop-ins: children, and notebooks."""

import os
import subprocess
import sys

import pytest

PARENT = """
import multiprocessing, subprocess, sys

def name():
    import metalcompute
    return metalcompute.__name__

if __name__ == "__main__":
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        print(pool.apply(name), flush=True)
    child = "import subprocess, sys; subprocess.run([sys.executable, *sys.argv[1:]])"
    subprocess.run([sys.executable, "-c", child, "-c", sys.argv[1]])
"""


def test_children_and_their_children_are_patched(python, mx, tmp_path):
    (tmp_path / "parent.py").write_text(PARENT)
    code = "import mlx.core as mx; print(mx.metal.is_available())"
    output = python("-m", "metalloid", "parent.py", code)
    assert output.split() == ["metalloid.metalcompute", "True"]


def test_the_plugin_counts_the_launches_of_children(python, tmp_path):
    (tmp_path / "script.py").write_text(
        "import metalcompute as mc\n"
        "mc.Device().kernel('kernel void f(device int* y) {}').function('f')(1, b'y')"
    )
    (tmp_path / "test_script.py").write_text(
        "import subprocess, sys\n"
        "def test_it(): subprocess.check_call([sys.executable, 'script.py'])"
    )
    output = python("-m", "pytest", "-p", "no:hypothesispytest", "--metalloid")
    assert "1 launch of 1 kernel" in output


def test_install_reaches_children_until_it_is_undone(ml, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", os.path.dirname(ml.__path__[0]))
    before = dict(os.environ)
    ml.metalcompute.install()
    command = [sys.executable, "-c", "import metalcomputebabel"]
    patched = subprocess.run(command)
    ml.metalcompute.uninstall()
    assert patched.returncode == 0 and dict(os.environ) == before
    assert b"No module named" in subprocess.run(command, capture_output=True).stderr


def test_a_childs_own_sitecustomize_still_runs(python, tmp_path):
    (tmp_path / "sitecustomize.py").write_text("print('theirs', flush=True)")
    code = "import os, sys; os.environ['PYTHONPATH'] += os.pathsep + os.getcwd()\n"
    code += "os.execl(sys.executable, sys.executable, '-c', 'import metalcompute')"
    assert python("-m", "metalloid", "-c", code).split() == ["theirs"]


def test_a_child_that_lacks_metalloid_says_so(python, tmp_path):
    (tmp_path / "broken").mkdir()
    (tmp_path / "broken/metalloid.py").write_text("raise ImportError")
    code = """
import os, sys
startup = os.environ["PYTHONPATH"].split(os.pathsep)[0]
os.environ["PYTHONPATH"] = os.pathsep.join([startup, "broken"])
os.execl(sys.executable, sys.executable, "-c", "import metalcompute")
"""
    assert "cannot import metalloid" in python("-m", "metalloid", "-c", code, status=1)


def test_the_installed_startup_file_patches_without_our_path(python, pytestconfig):
    folder = str(pytestconfig.rootpath / "python")
    code = f"""
import os, site
os.environ["METALLOID_PATCH"] = "metalcompute"
site.addpackage({folder!r}, "metalloid.pth", set())
import metalcompute
"""
    assert python("-c", code) == ""


def test_load_ext(python, mx):
    code = """
import metalloid, mlx.core as mx
metalloid.load_ipython_extension(None)
import metalcompute
print(mx.metal.is_available())
metalloid.unload_ipython_extension(None)
print(mx.metal.is_available())
"""
    assert python("-c", code).split() == ["True", "False"]


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="Our mps is only for Linux.")
def test_pytorchs_plugins_find_mps(python, torch, tmp_path):
    (tmp_path / "plugin.py").write_text(
        "import torch\ndef load(): print(torch.ones(1, device='mps').is_mps)"
    )
    (tmp_path / "plugin.dist-info").mkdir()
    (tmp_path / "plugin.dist-info/METADATA").write_text("Name: plugin\nVersion: 1")
    entry = "[torch.backends]\nplugin = plugin:load"
    (tmp_path / "plugin.dist-info/entry_points.txt").write_text(entry)
    assert python("-m", "metalloid", "-c", "import torch").split() == ["True"]


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="Our mps is only for Linux.")
def test_mps_names_a_missing_compiler(python, torch, tmp_path, monkeypatch):
    monkeypatch.setenv("TORCH_EXTENSIONS_DIR", str(tmp_path))
    monkeypatch.setenv("CXX", "absent++")
    code = "import torch; print(torch.ones(1)); torch.backends.mps.is_available()"
    output = python("-m", "metalloid", "-c", code, status=1)
    assert "tensor([1.])" in output
    assert "DeviceError" in output and "'absent++' cannot be run" in output
