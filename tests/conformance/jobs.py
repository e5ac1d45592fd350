"""One piece of work: to compile a kernel, or to run a family."""

import dataclasses
import functools
import importlib
import pkgutil
import re
import time
import traceback
from pathlib import Path

import metalloid as ml

from .backend import build
from .run import Run

SUFFIX = "_library"
# A refusal of anything else is a failure.
REFUSAL = re.compile(
    r"Metalloid does not support ((?:\w+ )?textures|imageblocks|ray tracing"
    r"|function tables|graphics stages|Metal 4 tensors|inline AIR)"
)


@dataclasses.dataclass(frozen=True)
class Job:
    library: str
    backend: str
    name: str
    # Its place in the library's instances; None for a family.
    index: int | None = None


@dataclasses.dataclass(frozen=True)
class Outcome:
    error: str = ""
    refused_feature: str = ""
    # The template of each kernel that a family verified, by the kernel's name.
    verified: tuple[tuple[str, str], ...] = ()
    # The places, in the library's instances, of those kernels.
    built: frozenset[int] = frozenset()
    # Those of the verified kernels that run on fibers, each with the reason.
    on_fibers: tuple[tuple[str, str], ...] = ()
    compile_seconds: tuple[tuple[str, float], ...] = ()
    # The checks of its launches, as JSON.
    checks: str = ""


def library_names():
    modules = pkgutil.iter_modules([str(Path(__file__).parent)])
    return [m.name.removesuffix(SUFFIX) for m in modules if m.name.endswith(SUFFIX)]


def library_named(name):
    return importlib.import_module(f"{__package__}.{name}{SUFFIX}")


@functools.cache
def instances_of(library):
    return library_named(library).instances()


def compile_kernel(job):
    instance = instances_of(job.library)[job.index]
    start = time.perf_counter()
    try:
        build(instance, job.backend)
    except ml.CompileError as error:
        if instance.fault and instance.fault in str(error):
            return Outcome(refused_feature="errors of their own")
        if refusal := REFUSAL.search(str(error)):
            return Outcome(refused_feature=refusal[1])
        raise
    return Outcome(compile_seconds=((instance.name, time.perf_counter() - start),))


def run_family(job):
    run = Run(job.name, job.backend)
    library_named(job.library).families()[job.name](run)
    run.finish()
    listed = enumerate(instances_of(job.library))
    methods = [(each.name, run.methods[each]) for each in run.verified]
    return Outcome(
        on_fibers=tuple(each for each in methods if "fibers" in each[1]),
        compile_seconds=tuple(run.compile_seconds.items()),
        verified=tuple({each.name: each.template for each in run.verified}.items()),
        built=frozenset(i for i, each in listed if each in run.verified),
    )


def perform(job):
    return dataclasses.replace(outcome_of(job), checks=ml._core.take_check_summary())


def outcome_of(job):
    try:
        return run_family(job) if job.index is None else compile_kernel(job)
    except (ml.Error, AssertionError) as error:
        return Outcome(error=str(error) or traceback.format_exc())
    except Exception:
        return Outcome(error=traceback.format_exc())
