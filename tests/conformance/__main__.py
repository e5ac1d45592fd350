"""The conformance report: `./dev conformance`, or `python -m tests.conformance`."""

import argparse
import fnmatch
import json
import os
import sys
from pathlib import Path

import metalloid as ml

from .backend import CUBIN, default_backends
from .instance import Unavailable
from .jobs import Job, instances_of, library_named, library_names
from .pool import outcomes_of
from .report import Row, table_of


def parse(words):
    parser = argparse.ArgumentParser(
        prog="./dev conformance",
        description="Compile and verify the kernels of public Metal libraries.",
    )
    add = parser.add_argument
    add("--library", action="append", choices=library_names(), help="default: all")
    add("--device", action="append", help=f"a device, or {CUBIN} to compile only")
    add("--jobs", type=int, default=os.cpu_count(), help="processes")
    add("--timeout", type=float, default=900, metavar="SECONDS", help="for each job")
    add("--step", choices=["compile", "verify"], help="default: both")
    add("--family", action="append", default=[], metavar="PATTERN")
    add("--kernel", action="append", default=[], metavar="PATTERN")
    add("--sample", action="store_true", help="a fixed, quick part")
    add("--check", action="store_true", help="put every launch through the checker")
    add("--json", type=Path, metavar="FILE", help="also write every result there")
    add("--verbose", action="store_true", help="name each job as it passes")
    options = parser.parse_args(words)
    if options.jobs < 1:
        parser.error("--jobs must be at least 1")
    return options


def is_chosen(name, patterns):
    return any(fnmatch.fnmatchcase(name, pattern) for pattern in patterns)


def patterns_of(library, options):
    """Those of the families to run, and those of the kernels to compile."""
    if options.family or options.kernel:
        families, kernels = options.family, options.kernel
    else:
        families = kernels = library_named(library).SAMPLE if options.sample else ["*"]
    return (
        [] if options.step == "compile" else families,
        [] if options.step == "verify" else kernels,
    )


def census_faults(library):
    """A template with no instance, or an instance of none, spoils the count."""
    module = library_named(library)
    if not hasattr(module, "templates"):
        return []
    found, listed = module.templates(), {i.template for i in instances_of(library)}
    return [
        f"{library}: '{name}' has no instance" for name in sorted(found - listed)
    ] + [
        f"{library}: '{name}' is not in the sources" for name in sorted(listed - found)
    ]


def family_jobs(row, options):
    patterns, _ = patterns_of(row.library, options)
    names = [] if row.backend == CUBIN else library_named(row.library).families()
    return [Job(row.library, row.backend, n) for n in names if is_chosen(n, patterns)]


def kernel_jobs(row, options):
    _, patterns = patterns_of(row.library, options)
    return [
        Job(row.library, row.backend, each.name, index)
        for index, each in enumerate(instances_of(row.library))
        if is_chosen(each.name, patterns) and index not in row.built
    ]


def fill(rows, options, checks):
    """Runs the jobs, and gives how many there were and how many failed."""
    row_of = {(row.library, row.backend): row for row in rows}
    total = failures = 0
    # Families go first, and what they have launched is not compiled again.
    for jobs_of in (family_jobs, kernel_jobs):
        jobs = [job for row in rows for job in jobs_of(row, options)]
        total += len(jobs)
        for job, outcome in outcomes_of(jobs, options.jobs, options.timeout):
            row = row_of[job.library, job.backend]
            checks += filter(None, [outcome.checks])
            if job.index is None:
                row.add_family(job.name, outcome)
            else:
                row.add_kernel(instances_of(job.library)[job.index], outcome)
            title = f"{job.library} on {job.backend}: {job.name}"
            if outcome.error:
                failures += 1
                print(f"FAILED {title}\n{outcome.error}\n", flush=True)
            elif options.verbose:
                print(title, outcome.refused_feature or "ok", flush=True)
    return total, failures


def main(words=None):
    options = parse(words)
    libraries, faults = [], []
    for library in options.library or library_names():
        try:
            instances_of(library)
        except Unavailable as error:
            faults.append(f"{library}: {error}")
        else:
            libraries.append(library)
            faults += census_faults(library)
    backends = options.device or default_backends()
    rows = [Row(library, backend) for library in libraries for backend in backends]
    if options.check:
        os.environ["METALLOID_CHECK"] = "report"
    checks = []
    total, failures = fill(rows, options, checks)
    if options.check:
        summary = ml._core.CheckSummary(checks)
        print(f"{summary}\n")
        faults += [] if summary.ok else ["the checker has found errors"]
    if total == 0:
        faults.append("no kernel or family was chosen")
    else:
        print(table_of(rows))
    for fault in faults:
        print(f"FAILED {fault}")
    if options.json:
        results = {"rows": [row.as_json() for row in rows], "faults": faults}
        options.json.write_text(json.dumps(results, indent=1) + "\n")
    return 1 if failures or faults else 0


if __name__ == "__main__":
    sys.exit(main())
