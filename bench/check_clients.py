"""Times a client's tests with every launch checked, and with none.

Usage, from the repository root, once tests/clients/run has installed the clients:

    python bench/check_clients.py [--baseline FOLDER] tests/clients/test_norms.py ...
"""

import argparse
import os
import resource
import subprocess
import sys

MOST_SLOWDOWN = 5


def children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def seconds_of(file: str, option: str, package: str | None) -> float:
    """Processor time of a second run, so that the kernels come from the cache."""
    paths = filter(None, (package, os.environ.get("PYTHONPATH"), "build/clients"))
    settings = {"PYTHONPATH": os.pathsep.join(paths), "METALLOID_TEST_FULL": "1"}
    command = [sys.executable, "-m", "pytest", "-q", option, file]
    for _ in range(2):
        start = children_seconds()
        # The status tells nothing, since the clients have faults of their own.
        text = subprocess.run(
            command, env=os.environ | settings, capture_output=True, text=True
        ).stdout
        outcome = text.strip().rpartition("\n")[2]
        if "passed" not in outcome or "failed" in outcome:
            sys.exit(f"{file} went wrong with {option}:\n{text[-2000:]}")
    return children_seconds() - start


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+")
    parser.add_argument(
        "--baseline", help="a folder with another metalloid, for the unchecked runs"
    )
    options = parser.parse_args()
    print(f"{'tests':<40}unchecked s  checked s  ratio")
    has_missed = False
    for file in options.files:
        plain = seconds_of(file, "--metalloid", options.baseline)
        checked = seconds_of(file, "--metalloid-check-report", None)
        ratio = checked / plain
        print(f"{file:<40}{plain:>11.1f}{checked:>11.1f}{ratio:>7.1f}", flush=True)
        has_missed |= ratio > MOST_SLOWDOWN
    return int(has_missed)


if __name__ == "__main__":
    sys.exit(main())
