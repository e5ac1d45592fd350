"""Runs Python code with the drop-ins installed, or the command line."""

import os
import runpy
import signal
import sys
from types import ModuleType

from . import _core
from ._import_hook import install_on_import

_USAGE = """\
Usage: python -m metalloid SCRIPT.py [ARGUMENTS]
       python -m metalloid -m MODULE [ARGUMENTS]
       python -m metalloid -c CODE [ARGUMENTS]
       python -m metalloid COMMAND ...

The first three run Python code whose MLX, PyTorch, tinygrad and
py-metal-compute kernels then run here. The last is the `metalloid` program;
its --help lists the commands.
"""


def command_line() -> int:
    """The `metalloid` program."""
    # Python would only note the signal, and let the command go on.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    return _core.run_command_line([os.fsencode(word) for word in sys.argv[1:]])


def _is_script(word: str) -> bool:
    # A file that happens to be named like a command does not hide it.
    return word.endswith(".py") or (not word.isalpha() and os.path.exists(word))


def main() -> int:
    first, *rest = sys.argv[1:] or [""]
    if first in ("-h", "--help"):
        print(_USAGE, flush=True)
        return command_line()
    if not first or (first in ("-m", "-c") and not rest):
        print(_USAGE, file=sys.stderr)
        return 2
    if first not in ("-m", "-c") and not _is_script(first):
        return command_line()
    install_on_import()
    if first == "-m":
        sys.argv = rest
        runpy.run_module(rest[0], run_name="__main__", alter_sys=True)
    elif first == "-c":
        sys.argv = ["-c", *rest[1:]]
        # pickle looks for the code's classes and functions in this module.
        module = sys.modules["__main__"] = ModuleType("__main__")
        exec(compile(rest[0], "<string>", "exec"), vars(module))
    elif os.path.exists(first):
        sys.argv = [first, *rest]
        if not getattr(sys.flags, "safe_path", False):
            sys.path[0] = os.path.dirname(os.path.realpath(first))
        # Python itself gives a script an absolute __file__.
        runpy.run_path(os.path.join(os.getcwd(), first), run_name="__main__")
    else:
        print(f"[run] There is no file '{first}'. Check its path.", file=sys.stderr)
        return 2
    return 0


if __name__ == "__main__":
    sys.exit(main())
