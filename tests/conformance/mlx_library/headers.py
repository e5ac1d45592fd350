"""Finds the kernel templates in MLX's headers, and instantiates them."""

import os
import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from ..instance import Instance, Source, Unavailable
from .types import msl_of

KERNELS = "mlx/backend/metal/kernels"
# The gather and scatter kernels are format strings in this header of the host's.
JIT_HEADER = "../jit/indexing.h"
# What a header needs before it, besides utils.h. The first match counts.
NEEDS = {
    "unary": ["unary_ops.h"],
    "binary": ["binary_ops.h"],
    "ternary": ["ternary_ops.h"],
    "searchsorted": ["sort.h"],
    "reduction/": ["reduce_utils.h"],
    "indexing/scatter": ["reduce_utils.h"],
    "(fp_)?quantized_nax": [
        "steel/gemm/gemm.h",
        "quantized_utils.h",
        "steel/gemm/nax.h",
    ],
    "(fp_)?quantized": ["steel/gemm/gemm.h", "quantized_utils.h"],
    "steel/gemm/.*nax": ["steel/gemm/gemm_nax.h"],
    "steel/gemm/": ["steel/gemm/gemm.h"],
    "steel/conv/": ["steel/gemm/mma.h", "steel/conv/conv.h", "steel/utils.h"],
}
# The attribute, any others, and the name of a function that is being defined.
DEFINITION = re.compile(
    r"(?:\[\[\s*kernel\b[^\]]*\]\]|\bkernel\b)\s*(?:\[\[[^\]]*\]\]\s*)*void\s+(\w+)"
)


@dataclass(frozen=True)
class Specialization(Instance):
    function: str = ""
    arguments: tuple = ()


def include_dir():
    folder = os.environ.get("MLX_INCLUDE_DIR")
    if not folder or not Path(folder, KERNELS).is_dir():
        raise Unavailable("Set MLX_INCLUDE_DIR to the mlx package's include folder.")
    return Path(folder)


def templates():
    """Each is `header:function`. A second overload ends in `#2`."""
    root = include_dir() / KERNELS
    headers = [path.relative_to(root).as_posix() for path in root.rglob("*.h")]
    found = Counter(
        f"{header}:{function}"
        for header in [*headers, JIT_HEADER]
        for function in DEFINITION.findall(re.sub("//.*", "", text_of(header)))
    )
    return {
        f"{name}#{place}" if place > 1 else name
        for name, count in found.items()
        for place in range(1, count + 1)
    }


def text_of(header):
    return (include_dir() / KERNELS / header).read_text(encoding="utf-8")


def source_of(header, text, before=""):
    needs = next((v for k, v in NEEDS.items() if re.match(k, header)), [])
    first = "".join(f'#include "{KERNELS}/{each}"\n' for each in ["utils.h", *needs])
    code = f'{first}{before}\n#include "{KERNELS}/{header}"\n{text}\n'
    return Source(code, (include_dir(),))


def kernel(template, *arguments, before="", **constants):
    """An instance of `header:function`. Keywords are its function constants."""
    header, function = template.partition("#")[0].split(":")
    words = ", ".join(map(msl_of, arguments))
    name = "_".join([function, *re.findall(r"\w+", words)])
    text = f'instantiate_kernel("{name}", {function}, {words})' if arguments else ""
    source = source_of(header, text, before)
    return Specialization(
        source, name, template, tuple(constants.items()), function, arguments
    )


def jit_kernel(function, *fields):
    """The gather or scatter kernel, with its format string filled in."""
    pattern = rf'{function}_kernels = R"\((.*?)\)";'
    text = re.search(pattern, text_of(JIT_HEADER), re.S)[1].format(*map(msl_of, fields))
    return Specialization(
        source_of(f"indexing/{function}.h", text),
        DEFINITION.search(text)[1],
        f"{JIT_HEADER}:{function}",
        function=function,
        arguments=fields,
    )
