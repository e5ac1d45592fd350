"""Stands in for py-metal-compute's module `metalcompute`.

`metalloid.metalcompute.babel` stands in for its fork, `metalcomputebabel`.
"""

from .. import _import_hook
from ..errors import Error
from ._device import Device, get_devices
from ._one_kernel import compile, init, release, rerun, run

__all__ = [
    "Device",
    "compile",
    "error",
    "get_devices",
    "init",
    "install",
    "release",
    "rerun",
    "run",
    "uninstall",
]

error = Error


def install() -> None:
    """Makes `import metalcompute` and `import metalcomputebabel` give the drop-ins.

    On macOS an installed original comes first, unless every launch is checked.
    """
    _import_hook.install_on_import(_import_hook.REPLACED)


def uninstall() -> None:
    """Undoes `install()`."""
    _import_hook.stop_watching(_import_hook.REPLACED)
