"""An array with a pixel format."""

from typing import Any

from . import _core
from ._strided import strided
from .errors import ArgumentError


class Texture(strided):
    """An array for a texture parameter, where its dtype and shape do not say enough.

    `format` is Metal's name in lower case, such as "bgra8unorm" or
    "rgba8unorm_srgb". The array is used in place.
    """

    __module__ = "metalloid"

    def __init__(self, array: Any, format: str | None = None) -> None:
        super().__init__(array)
        if isinstance(format, str):
            _core.check_format_name(format)
        elif format is not None:
            raise ArgumentError(
                f"[texture] Argument 'format' is a {type(format).__name__}. "
                "Give a name, such as 'bgra8unorm'."
            )
        self.format = format
