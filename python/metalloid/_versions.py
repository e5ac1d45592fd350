"""Says once that a framework's version is not one that Metalloid was tried with."""

import re
import warnings

_warned: set[tuple[str, str]] = set()


def warn_if_unknown(name: str, version: str, oldest: str, newest: str) -> None:
    """Versions are compared by their first two numbers."""
    is_known = _release(oldest) <= _release(version) <= _release(newest)
    if is_known or (name, version) in _warned:
        return
    _warned.add((name, version))
    known = newest if oldest == newest else f"{oldest} to {newest}"
    warnings.warn(
        f"[install] Metalloid knows {name} {known}, and this is {version}. If "
        "something fails, install one of those.",
        RuntimeWarning,
        stacklevel=3,
    )


def _release(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", str(version))[:2]]
