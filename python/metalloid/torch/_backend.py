"""Builds and loads backend/, the C++ half of the mps device.

PyTorch's C++ interface changes with each release, so that half is compiled
against the installed PyTorch, once, and kept among PyTorch's extensions.
"""

import ctypes
import fcntl
import functools
import hashlib
import os
import platform
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from ..errors import DeviceError

_SOURCES = Path(__file__).with_name("backend")


@functools.cache
def load(torch: Any) -> ctypes.CDLL:
    try:
        library = _load_kept(torch)
    except OSError:
        # The cache cannot be written, or what it holds cannot be loaded.
        with tempfile.TemporaryDirectory() as folder:
            _build(torch, Path(folder, "mps.so"))
            library = ctypes.CDLL(os.path.join(folder, "mps.so"))
    install = library.metalloid_mps_install
    install.argtypes = [ctypes.c_int, ctypes.c_bool, ctypes.c_size_t]
    install.restype = ctypes.c_char_p
    return library


def _load_kept(torch: Any) -> ctypes.CDLL:
    caches = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    extensions = os.environ.get("TORCH_EXTENSIONS_DIR")
    folder = Path(
        extensions or Path(caches, "torch_extensions"), "metalloid"
    ).absolute()
    path = folder / f"mps-{_key(torch)}.so"
    if not path.exists():
        folder.mkdir(parents=True, exist_ok=True)
        # Of many processes that start together, one builds.
        with open(folder / "lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not path.exists():
                _build(torch, path.with_suffix(".partial"))
                path.with_suffix(".partial").replace(path)
    return ctypes.CDLL(str(path))


def _key(torch: Any) -> str:
    build = torch.version.__version__, torch.version.git_version
    system = platform.machine(), platform.libc_ver()
    digest = hashlib.sha256(repr((build, system, _options(torch))).encode())
    for source in sorted(_SOURCES.iterdir()):
        digest.update(source.read_bytes())
    return digest.hexdigest()[:16]


def _options(torch: Any) -> list[str]:
    abi = f"-D_GLIBCXX_USE_CXX11_ABI={int(torch.compiled_with_cxx11_abi())}"
    return ["-std=c++20", "-O1", "-DNDEBUG", "-shared", "-fPIC", "-w", abi]


def _build(torch: Any, output: Path) -> None:
    if sys.stderr is not None and sys.stderr.isatty():
        print("metalloid: building the mps device for this PyTorch", file=sys.stderr)
    root = Path(torch.__file__).parent
    compiler = shlex.split(os.environ.get("CXX") or "c++")
    # As one unit, so that PyTorch's headers are read once.
    unit = "".join(f"#include <{x.name}>\n" for x in sorted(_SOURCES.glob("*.cpp")))
    command = [
        *(*compiler, *_options(torch), "-fvisibility=hidden"),
        *(f"-I{_SOURCES}", f"-I{root / 'include'}", "-xc++", "-"),
        *(f"-L{root / 'lib'}", "-lc10", "-ltorch_cpu", f"-o{output}"),
    ]
    try:
        done = subprocess.run(command, input=unit, capture_output=True, text=True)
    except OSError as error:
        raise DeviceError(
            "[install] The mps device is built once for each version of PyTorch, "
            f"but the C++ compiler '{compiler[0]}' cannot be run ({error.strerror}). "
            "Install g++, or name a compiler in CXX."
        ) from None
    if done.returncode != 0:
        errors = [line for line in done.stderr.splitlines() if "error" in line]
        raise DeviceError(
            f"[install] The mps device does not build for PyTorch {torch.__version__}. "
            "Use a version that docs/pytorch.md lists, and a compiler that has C++20."
            + "".join(f"\n{line}" for line in errors[:8])
        )
