"""Calls on MLX's arrays, as its values and its transforms have to see them."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

from . import _core
from ._core import Kernel
from ._gradient_error import refuse_gradient
from ._mlx_writes import Target, other_references, references_of_a_call, take_ownership
from ._strided import array_in
from .errors import ArgumentError, Error


def launch(
    mx: Any,
    kernel: Kernel,
    positional: tuple[Any, ...],
    keywords: dict[str, Any],
    is_lenient: bool,
) -> None:
    targets, read = [], []
    for place in (*range(len(positional)), *keywords):
        holder: Any = positional if isinstance(place, int) else keywords
        # Python holds each argument once more while it makes the call.
        is_temporary = other_references(holder, place) <= 1
        array = array_in(holder[place])
        if place in kernel._written and isinstance(array, mx.array):
            name = kernel.parameters[place].name if isinstance(place, int) else place
            subject = f"[launch] Argument '{name}' of '{kernel.name}'"
            if is_strided := array is not holder[place]:
                is_temporary = other_references(vars(holder[place]), "array") <= 1
            targets.append(Target(array, subject, is_temporary, is_strided))
        else:
            read.append(array)

    def run() -> list[Any]:
        kernel._run(positional, keywords, is_lenient)
        return []

    without_gradient(mx, f"[launch] '{kernel.name}'", run, read, targets)


def run_operation(
    mx: Any,
    name: str,
    inputs: dict[str, Any],
    outputs: dict[str, Any],
    settings: dict[str, Any],
) -> list[Any]:
    # `out` is also among the operation's keywords.
    held = 1 + references_of_a_call()
    targets = []
    for key in outputs:
        is_temporary = other_references(outputs, key) <= held
        if isinstance(outputs[key], mx.array):
            subject = f"[{name}] Argument '{key}'"
            targets.append(Target(outputs[key], subject, is_temporary))
    run = functools.partial(_core.run_operation, name, inputs, outputs, settings)
    subject = f"[{name}] On MLX's arrays it"
    return without_gradient(mx, subject, run, list(inputs.values()), targets)


def without_gradient(
    mx: Any,
    subject: str,
    run: Callable[[], list[Any]],
    read: Sequence[Any],
    targets: Sequence[Target] = (),
) -> list[Any]:
    """`run()`, which writes `targets` in place. A gradient through those or
    its results raises an error about `subject`."""

    def refuse(*_: Any) -> NoReturn:
        refuse_gradient(subject, "mx.custom_function")

    read = [x for x in read if isinstance(x, mx.array)]
    try:
        take_ownership(mx, targets, read)
    except ValueError as error:
        if isinstance(error, Error) or "transformations" not in str(error):
            raise
        raise ArgumentError(
            f"{subject} has to run at once, but its inputs have no values under "
            "mx.compile or mx.vmap. Call mx.disable_compile() first, or loop in "
            "place of mx.vmap."
        ) from error
    results = run()
    written = {id(target.array): target.array for target in targets}
    made = {id(x): x for x in results if isinstance(x, mx.array)} | written
    if made:
        # Without this, MLX would take the new values for constants.
        function = mx.custom_function(lambda *_: list(made.values()))
        function.vjp(refuse)
        function.jvp(refuse)
        guarded = function(*read, *written.values())
        if written:
            # Until then they hold the inputs, which a later write would copy.
            mx.eval(guarded)
        for array, value in zip(made.values(), guarded, strict=True):
            array[...] = value
        # The graph holds the function, which must not hold these in turn.
        made.clear()
    return results
