"""Runs as a Python child of a patched program starts. See ../_children.py."""

import importlib
import os
import sys


class _WarnOnImport:
    """In a Python that lacks Metalloid. Most such children never need it."""

    def find_spec(self, name: str, *_: object) -> None:
        if name in os.environ.get("METALLOID_PATCH", "").split(os.pathsep):
            sys.meta_path.remove(self)
            print(
                f"metalloid: {sys.executable} cannot import metalloid, so its {name} "
                "is not patched. Install Metalloid there.",
                file=sys.stderr,
            )


def _run_hidden_sitecustomize() -> None:
    """Python runs only the first on its path, so this one runs the next."""
    here = os.path.dirname(os.path.abspath(__file__))
    sys.path[:] = [path for path in sys.path if os.path.abspath(path) != here]
    ours = sys.modules.pop(__name__)
    try:
        importlib.import_module(__name__)
    except ModuleNotFoundError as error:
        if error.name != __name__:
            raise
    finally:
        sys.modules.setdefault(__name__, ours)


try:
    importlib.import_module("metalloid._import_hook").install_inherited()
except ImportError:
    sys.meta_path.insert(0, _WarnOnImport())
_run_hidden_sitecustomize()
