"""Runs Metal Shading Language kernels on NVIDIA GPUs and on any CPU.

Importing this package imports no framework and patches nothing. The names in
each module's `__all__` keep working in later releases.
"""

import importlib
from types import ModuleType
from typing import TYPE_CHECKING

from . import _core, _cuda_libraries, _import_hook, ops
from ._compile import compile, load
from ._core import (
    BenchResult,
    CheckReport,
    Device,
    Finding,
    Kernel,
    Library,
    Parameter,
    Plan,
    Sampler,
    Sequence,
    TuneResult,
    devices,
    launch_counts,
    profiles,
    set_check_every_launch,
)
from ._metal_kernel import metal_kernel
from ._strided import strided
from ._texture import Texture
from .errors import (
    ArgumentError,
    CheckError,
    CompileError,
    DeviceError,
    Error,
    KernelWarning,
    LaunchError,
)
from .torch._compile_shader import compile_shader

if TYPE_CHECKING:
    from . import metalcompute as metalcompute
    from . import mlx as mlx
    from . import tinygrad as tinygrad
    from . import torch as torch

__version__: str = _core.version
__all__ = [
    "ArgumentError",
    "BenchResult",
    "CheckError",
    "CheckReport",
    "CompileError",
    "Device",
    "DeviceError",
    "Error",
    "Finding",
    "Kernel",
    "KernelWarning",
    "LaunchError",
    "Library",
    "Parameter",
    "Plan",
    "Sampler",
    "Sequence",
    "Texture",
    "TuneResult",
    "compile",
    "compile_shader",
    "devices",
    "launch_count",
    "launch_counts",
    "load",
    "metal_kernel",
    "ops",
    "profiles",
    "set_check_every_launch",
    "strided",
]

_cuda_libraries.add_nvidia_wheels()


def launch_count() -> int:
    """How many kernel calls this process has made. Empty grids do not count."""
    return sum(launch_counts().values())


def load_ipython_extension(shell: object) -> None:
    """`%load_ext metalloid` does for a notebook what `python -m metalloid` does."""
    _import_hook.install_on_import()


def unload_ipython_extension(shell: object) -> None:
    _import_hook.uninstall_all()


def __getattr__(name: str) -> ModuleType:
    if name in ("metalcompute", "mlx", "tinygrad"):
        return importlib.import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
