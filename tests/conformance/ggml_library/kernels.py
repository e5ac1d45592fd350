"""Every kernel in ggml's sources."""

import functools
import re

import metalloid as ml

from ..instance import Instance, Source
from .constants import constants_of
from .sources import folder, text_of

DEFINES = (("GGML_METAL_HAS_BF16", 1),)
# ggml sets it on GPUs that have Metal 4 tensors.
TENSORS = "GGML_METAL_HAS_TENSOR"
INSTANTIATION = re.compile(
    r"host_name\(([^\]]*)\)\]\]\s*kernel\s+(?:decltype\([^;)]*\)|\w+)\s+(\w+)"
)


def files():
    return sorted(folder().glob("*.metal"))


def whole_files():
    """Without those that only make sense where another includes them."""
    texts = "".join(text_of(path.name) for path in files())
    return [path for path in files() if f'#include "{path.name}"' not in texts]


def source_of(path, defines=DEFINES):
    # ggml leaves Metal's default, which is fast math.
    return Source(path, defines=defines, math="fast")


def templates():
    """Read from the text, so that a kernel that the front end misses is noticed."""
    texts = (text_of(path.name) for path in files())
    return {name for text in texts for name in re.findall(r"kernel void (\w+)", text)}


def template_of(name, path):
    for spelling, template in instantiations_in(path):
        if spelling.fullmatch(name):
            return template
    return name


@functools.cache
def instantiations_in(path):
    """A pattern for each `host_name`, where a macro's arguments match anything."""
    return [
        (re.compile(r"\w+".join(re.findall(r'"(\w*)"', spelling)) + tail), template)
        for spelling, template in INSTANTIATION.findall(
            text_of(path.name).replace("\\\n", " ")
        )
        for tail in ["" if spelling.rstrip().endswith('"') else r"\w+"]
    ]


@functools.cache
def instances_by_name():
    found = {}
    for path in whole_files():
        sources = [source_of(path)]
        if TENSORS in text_of(path.name):
            sources.append(source_of(path, (*DEFINES, (TENSORS, 1))))
        for source in sources:
            for name in ml.load(path, "cpu", defines=dict(source.defines)).names:
                if name not in found:
                    template = template_of(name, path)
                    found[name] = Instance(source, name, template, constants_of(name))
    return found


def instances():
    return list(instances_by_name().values())
