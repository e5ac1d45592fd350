"""A dispatch in ggml's manner: a struct of sizes first, and then the buffers."""

import dataclasses
import re

from .constants import constants_of
from .headers import packed
from .kernels import instances_by_name
from .tensors import ROUNDING


def ceil_div(a, b):
    return -(-a // b)


def padded(a, multiple):
    return ceil_div(a, multiple) * multiple


def sizes_of(tensor, label):
    """`ne` and `nb` for each axis. Sources are labelled 0, 1... and the result ""."""
    return {
        f"{kind}{label}{axis}": value
        for kind, values in (("ne", tensor.counts), ("nb", tensor.strides))
        for axis, value in enumerate(values)
    }


def geometry(*tensors):
    """The sizes of an operation's sources, and then of its result."""
    fields = sizes_of(tensors[-1], "")
    for index, source in enumerate(tensors[:-1]):
        fields |= sizes_of(source, index)
    return fields


def instance_of(name, constants=None):
    listed = instances_by_name()[f"kernel_{name}"]
    return dataclasses.replace(listed, constants=constants_of(listed.name, constants))


def launch(run, name, tensors, groups, size, memory=None, constants=None, **fields):
    """`fields` add to the geometry of `tensors`, and `constants` to the usual ones."""
    instance = instance_of(name, constants)
    first, *buffers = run.kernel(instance).parameters
    struct = re.search(r"ggml_metal_kargs_\w+", first.declaration)[0]
    arrays = [
        each.data.view(parameter.dtype or "uint8")
        for each, parameter in zip(tensors, buffers, strict=True)
    ]
    run.launch(
        instance,
        packed(struct, geometry(*tensors) | fields),
        *arrays,
        groups=groups,
        group_size=size,
        threadgroup_memory={0: memory} if isinstance(memory, int) else memory,
    )


def check(run, result, expected, error=2e-5):
    """Allows the result's own rounding, and `error` of the largest value."""
    atol = error * abs(expected).max()
    run.check(result.values, expected, ROUNDING[result.type], atol)
