"""The PTX of a kernel, and its run on the model. Neither needs a GPU."""

import functools
import re
import subprocess

import numpy as np

from .ptx import Block


@functools.cache
def ptx_of(programs, path, kernel, architecture=90, *words):
    """Of the likeliest variant, or of the one that the words of print_ptx give."""
    command = [programs / "print_ptx", path, kernel, str(architecture), *words]
    return subprocess.check_output(command, text=True)


def run_on_model(programs, path, kernel, size, arguments, *words, groups=(1, 1)):
    """Keeps to what the code supposes, as a launch does. Gives the PTX that ran."""
    ptx = ptx_of(programs, path, kernel, 90, *words)
    supposed = re.findall(r"// supposes (\d+) \w+\[0\] & (\d+)", ptx)
    if any(int(np.uint32(arguments[int(n)])) & int(bits) for n, bits in supposed):
        ptx = ptx_of(programs, path, kernel, 90, "general", *words)
    Block(ptx).run(size, arguments, groups)
    return ptx
