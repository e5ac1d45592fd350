"""`pytest --metalloid`: runs a suite's Metal kernels here, and counts them."""

import os
from collections import Counter
from pathlib import Path
from typing import Any

import pytest

from . import _core
from ._check_results import CheckResults
from ._child_launches import ChildLaunches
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
    parser.addoption(
        "--metalloid-check-report",
        action="store_true",
        help="as --metalloid-check, but go on past faults and list them at the end",
    )
    parser.addoption(
        "--metalloid-sarif",
        metavar="FILE",
        help="write the findings there; alone, it means --metalloid-check-report",
    )


def _start(options: Any) -> bool:
    stops = getattr(options, "metalloid_check", False)
    goes_on = getattr(options, "metalloid_check_report", False) or (
        getattr(options, "metalloid_sarif", None) is not None and not stops
    )
    if stops or goes_on:
        _core.set_check_every_launch(True)
        _core.set_check_goes_on(goes_on)
        # For the programs that the tests start.
        os.environ["METALLOID_CHECK"] = "report" if goes_on else "1"
    is_on: bool = stops or goes_on or getattr(options, "metalloid", False)
    if is_on:
        install_on_import()
    return is_on


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    # A conftest may import the code under test.
    _start(early_config.known_args_namespace)


def pytest_configure(config: pytest.Config) -> None:
    if _start(config.option):
        config.pluginmanager.register(_LaunchReport(config))


def _count_of(number: int, noun: str, plural: str) -> str:
    return f"{number} {noun}{'' if number == 1 else plural}"


class _LaunchReport:
    """With its gates shut, a client's test may compare its fallback with
    itself, and pass. Only a count of launches shows that."""

    def __init__(self, config: pytest.Config) -> None:
        self._at_start = Counter(_core.launch_counts())
        self._in_workers: Counter[str] = Counter()
        self._checks = CheckResults(config.rootpath)
        self._goes_on = _core.check_goes_on()
        sarif = config.getoption("metalloid_sarif")
        self._sarif = None if sarif is None else config.invocation_params.dir / sarif
        if self._sarif is not None and (
            self._sarif.is_dir() or not self._sarif.parent.is_dir()
        ):
            raise pytest.UsageError(
                f"--metalloid-sarif: '{sarif}' is no file in a folder that exists."
            )
        self._in_children = ChildLaunches()

    def _counts(self) -> Counter[str]:
        elsewhere = self._in_workers + self._in_children.counts()
        return Counter(_core.launch_counts()) - self._at_start + elsewhere

    def pytest_unconfigure(self) -> None:
        self._in_children.close()

    @pytest.hookimpl(trylast=True)
    def pytest_runtest_teardown(self, item: pytest.Item) -> None:
        self._checks.take((Path(item.path).resolve(), (item.location[1] or 0) + 1))

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any) -> None:
        output = getattr(node, "workeroutput", {})
        self._in_workers.update(output.get("metalloid", {}))
        self._checks.summaries += output.get("metalloid_checks", [])

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        config: Any = session.config
        self._checks.take()
        if hasattr(config, "workeroutput"):
            config.workeroutput["metalloid"] = dict(self._counts())
            config.workeroutput["metalloid_checks"] = self._checks.summaries
            return
        summary = self._checks.merged()
        if self._sarif is not None:
            self._sarif.write_text(summary.sarif(str(self._checks.root)), "utf-8")
        if session.exitstatus == 0 and (
            self._ran_nothing(config) or (self._goes_on and not summary.ok)
        ):
            session.exitstatus = pytest.ExitCode.TESTS_FAILED

    def _ran_nothing(self, config: pytest.Config) -> bool:
        return not (
            self._counts() or self._checks.summaries or config.getoption("collectonly")
        )

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        counts, summary = self._counts(), self._checks.merged()
        if self._goes_on and self._checks.summaries:
            terminalreporter.section("metalloid's findings")
            terminalreporter.write_line(str(summary))
        checked = ""
        if _core.checks_every_launch() and self._checks.summaries:
            # A launch that fails its check is not run.
            counts |= Counter(summary.launches)
            partly = sum(summary.partial_launches.values())
            checked = f", checked, {partly} only in part" if partly else ", all checked"
        terminalreporter.write_line(
            f"metalloid: {_count_of(counts.total(), 'launch', 'es')} of "
            f"{_count_of(len(counts), 'kernel', 's')}{checked}"
        )
        if terminalreporter.verbosity > 0:
            for name, count in counts.most_common():
                terminalreporter.write_line(f"{count:>10}  {_core.shortened(name)}")
        if self._ran_nothing(terminalreporter.config):
            terminalreporter.write_line(
                "metalloid: no kernel ran, so this run fails. The tests may have "
                "taken a fallback: check what guards their kernels.",
                red=True,
            )
