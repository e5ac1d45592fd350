"""A view that a kernel takes as it is."""

from typing import Any


class strided:
    """Binds a view as it is: the kernel gets its first element's address, and
    applies the strides itself."""

    __module__ = "metalloid"
    array: Any = None

    def __init__(self, array: Any) -> None:
        self.array = array


def array_in(argument: Any) -> Any:
    return argument.array if isinstance(argument, strided) else argument
