"""Errors and warnings. Each error is also the built-in type that MLX or
PyTorch raises in its place, so their callers' handlers keep working."""

__all__ = [
    "ArgumentError",
    "CheckError",
    "CompileError",
    "DeviceError",
    "Error",
    "KernelWarning",
    "LaunchError",
]


class Error(RuntimeError):
    """The base of every error. One about a limit has `value` and `limit`."""

    value: int | None = None
    limit: int | None = None


class CompileError(Error):
    """The source is wrong, or uses something that cannot be translated."""


class ArgumentError(Error, ValueError, TypeError):
    """An argument does not fit the function or kernel that it was given to."""


class LaunchError(Error, ValueError):
    """The grid, group size or threadgroup memory cannot be run as asked."""


class DeviceError(Error):
    """A device, its driver or its compiler is missing, full or has failed."""


class CheckError(Error):
    """The checker found a fault in a kernel."""


class KernelWarning(UserWarning):
    """A drop-in ran, as its original would, what `Kernel` would refuse."""
