"""`pytest --metalloid`: runs a suite's Metal kernels here, and counts them."""

from collections import Counter
from typing import Any

import pytest

from ._child_launches import ChildLaunches
from ._core import checks_every_launch, launch_counts, set_check_every_launch
from ._import_hook import install_on_import


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption(
        "--metalloid",
        action="store_true",
        help="run MLX, PyTorch and tinygrad Metal kernels here; fail if none ran",
    )
    parser.addoption(
        "--metalloid-check",
        action="store_true",
        help="as --metalloid, and check each launch for races and other faults",
    )


def _start(options: Any) -> bool:
    is_checking = getattr(options, "metalloid_check", False)
    if is_checking:
        set_check_every_launch(True)
    is_on: bool = is_checking or getattr(options, "metalloid", False)
    if is_on:
        install_on_import()
    return is_on


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    # A conftest may import the code under test.
    _start(early_config.known_args_namespace)


def pytest_configure(config: pytest.Config) -> None:
    if _start(config.option):
        config.pluginmanager.register(_LaunchReport())


class _LaunchReport:
    """With its gates shut, a client's test may compare its fallback with
    itself, and pass. Only a count of launches shows that."""

    def __init__(self) -> None:
        self._at_start = Counter(launch_counts())
        self._in_workers: Counter[str] = Counter()
        self._in_children = ChildLaunches()

    def _counts(self) -> Counter[str]:
        elsewhere = self._in_workers + self._in_children.counts()
        return Counter(launch_counts()) - self._at_start + elsewhere

    def pytest_unconfigure(self) -> None:
        self._in_children.close()

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any) -> None:
        self._in_workers.update(getattr(node, "workeroutput", {}).get("metalloid", {}))

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        config: Any = session.config
        if hasattr(config, "workeroutput"):
            config.workeroutput["metalloid"] = dict(self._counts())
        elif session.exitstatus == 0 and self._is_failure(config):
            session.exitstatus = pytest.ExitCode.TESTS_FAILED

    def _is_failure(self, config: pytest.Config) -> bool:
        return not self._counts() and not config.getoption("collectonly")

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        counts = self._counts()
        total = counts.total()
        terminalreporter.write_line(
            f"metalloid: {total} launch{'' if total == 1 else 'es'} of "
            f"{len(counts)} kernel{'' if len(counts) == 1 else 's'}"
            f"{', all checked' if total and checks_every_launch() else ''}"
        )
        if terminalreporter.verbosity > 0:
            for name, count in counts.most_common():
                terminalreporter.write_line(f"{count:>10}  {name}")
        if self._is_failure(terminalreporter.config):
            terminalreporter.write_line(
                "metalloid: no kernel ran, so this run fails. The tests may have "
                "taken a fallback: check what guards their kernels.",
                red=True,
            )
