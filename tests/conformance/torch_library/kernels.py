"""Our two files over PyTorch's headers, and their kernels."""

import functools
import importlib.util
import re
from pathlib import Path

import metalloid as ml

from ..instance import Instance, Source, Unavailable

FOLDER = Path(__file__).parent
# The types that end a registered kernel's name.
TYPES = re.compile(r"(_(float|half|bfloat|long))+$")


def include_dir() -> Path:
    package = importlib.util.find_spec("torch")
    if package is None or package.origin is None:
        raise Unavailable("Install the torch package, whose headers are the source.")
    return Path(package.origin).parent / "include"


@functools.cache
def instances_by_name() -> dict[str, Instance]:
    found = {}
    for path in (FOLDER / "kernels.metal", FOLDER / "operators.metal"):
        source = Source(path, (include_dir(),))
        for name in ml.load(path, "cpu", source.include_dirs).names:
            template = name.split("__")[0] if "__" in name else TYPES.sub("", name)
            found[name] = Instance(source, name, template)
    return found


def instances() -> list[Instance]:
    return list(instances_by_name().values())


def kernel(name: str) -> Instance:
    return instances_by_name()[name]
