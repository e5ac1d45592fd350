"""Our calls in PyTorch's autograd, transforms and traced graphs.

A call that none of those can see never comes here, and this package is imported
by the first that does. Importing it defines the operators `torch.ops.metalloid`.
"""

from . import launches, operations

__all__ = ["launches", "operations"]
