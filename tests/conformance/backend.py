"""A back end under test: a device, or compiling for CUDA where there is no GPU."""

import functools
from pathlib import Path

import metalloid as ml
from metalloid import _core

CUBIN = "cubin"
ARCHITECTURE = 90


@functools.lru_cache(maxsize=16)
def library_of(source, device, constants=()):
    read = ml.load if isinstance(source.code, Path) else ml.compile
    return read(
        source.code,
        device,
        source.include_dirs,
        dict(source.defines),
        dict(constants),
        source.math,
    )


def kernel_of(instance, device):
    library = library_of(instance.source, device)
    return library.kernel(instance.name, dict(instance.constants))


def build(instance, backend):
    """Compiles the kernel, and loads it if the back end is a device."""
    if backend == CUBIN:
        library = library_of(instance.source, "cpu", instance.constants)
        _core.compile_cubin(library, instance.name, ARCHITECTURE)
    else:
        kernel_of(instance, backend)


def default_backends():
    """The CPU and the first GPU. With none, cubins are built if that can be done."""
    gpus = [name for name in ml.devices() if name != "cpu"]
    if gpus:
        return ["cpu", gpus[0]]
    try:
        _core.compile_cubin(ml.compile("kernel void k() {}", "cpu"), "k", ARCHITECTURE)
    except ml.DeviceError as error:
        print(f"Not compiled for CUDA: {error}")
        return ["cpu"]
    return ["cpu", CUBIN]
