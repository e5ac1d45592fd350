"""Runs a package's whole suite. Further arguments go to pytest."""

import argparse
import sys

from .runner import run
from .table import SUITES


def main():
    by_name = {suite.name: suite for suite in SUITES}
    parser = argparse.ArgumentParser("python -m tests.clients.suites", None, __doc__)
    parser.add_argument("package", choices=by_name)
    options, rest = parser.parse_known_args()
    suite = by_name[options.package]
    outcome = run(suite, [*suite.whole, *rest])
    print(outcome.output)
    counts = ", ".join(f"{count} {kind}" for kind, count in outcome.counts.items())
    print(f"{suite.name} {suite.version}: {counts}; {outcome.launches} launches")
    for name in outcome.unexplained:
        print(f"Unexplained: {name}")
    return 1 if outcome.unexplained or not outcome.launches else 0


sys.exit(main())
