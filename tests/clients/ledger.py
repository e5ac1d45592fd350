"""Which of the clients' kernels were launched, and where each is defined."""

import ast
import importlib.util
import sys
from pathlib import Path
from typing import NamedTuple


class Site(NamedTuple):
    """A call of `metal_kernel` in a package's source."""

    path: Path
    line: int


# A site for each launch of the running test.
launched = []
# The sites launched by tests that then passed.
verified = set()
# If set, kernels run on PyTorch tensors on this device.
torch_device = None


def recording(metal_kernel):
    """Wraps `metal_kernel` so that its kernels enter their launches here."""

    def define(**definition):
        caller = sys._getframe(1)
        site = Site(Path(caller.f_code.co_filename), caller.f_lineno)
        kernel = metal_kernel(**definition)

        def launch(**arguments):
            if torch_device:
                from .through_torch import on_tensors

                outputs = on_tensors(definition, torch_device)(**arguments)
            else:
                outputs = kernel(**arguments)
            launched.append(site)
            return outputs

        return launch

    return define


def sites_in(package):
    """Every site in an installed package, read from its files."""
    (root,) = importlib.util.find_spec(package).submodule_search_locations
    return {
        Site(path, node.lineno)
        for path in Path(root).rglob("*.py")
        if "metal_kernel" in (text := path.read_text(encoding="utf-8"))
        for node in ast.walk(ast.parse(text))
        if isinstance(node, ast.Call)
        and ast.unparse(node.func).rpartition(".")[2] == "metal_kernel"
    }
