"""Ctrl-C stops any launch on the CPU, and the device goes on working."""

import contextlib
import os
import re
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy as np
import pytest

SOURCE = Path(__file__).with_name("endless.metal")
KERNELS = re.findall(r"^ENDLESS\((\w+)", SOURCE.read_text("utf-8"), re.MULTILINE)
GRID = {"groups": 4, "group_size": 64}


@pytest.fixture(scope="module")
def lib(ml):
    return ml.load(SOURCE, "cpu")


def finishes(kernel):
    y = np.zeros(256, "f")
    kernel(y, 0, **GRID)
    return (y == 1).all()


@contextlib.contextmanager
def handling(number, handler, after):
    # A shell starts its background jobs with SIGINT ignored.
    before = signal.signal(number, handler)
    timer = threading.Timer(after, os.kill, (os.getpid(), number))
    timer.start()
    try:
        yield
    finally:
        timer.cancel()
        signal.signal(number, before)


@contextlib.contextmanager
def stopped_by_ctrl_c(after=0.05):
    start = time.monotonic()
    with (
        handling(signal.SIGINT, signal.default_int_handler, after),
        pytest.raises(KeyboardInterrupt),
    ):
        yield
    assert time.monotonic() - start < after + 1


@pytest.mark.parametrize("name", KERNELS)
def test_an_endless_kernel_is_stopped(lib, name):
    assert finishes(lib[name])
    with stopped_by_ctrl_c():
        lib[name](np.zeros(256, "f"), 64, **GRID)
    # No helper is left running.
    used = time.process_time()
    time.sleep(0.03)
    assert time.process_time() - used < 0.015
    assert finishes(lib[name])


def test_a_sequence_is_stopped(ml, lib):
    y, n = np.zeros(256, "f"), np.zeros(1, np.uint32)
    sequence = ml.Sequence()
    sequence.add(lib["sum"], y, n, **GRID)
    sequence.replay()
    n[0] = 64
    with stopped_by_ctrl_c():
        sequence.replay()


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_is_stopped(lib):
    test_an_endless_kernel_is_stopped(lib, "empty")
    if (child := os.fork()) == 0:
        try:
            signal.signal(signal.SIGALRM, signal.SIG_DFL)
            signal.alarm(20)
            test_an_endless_kernel_is_stopped(lib, "empty")
            os._exit(0)
        finally:
            os._exit(1)
    assert os.waitpid(child, 0)[1] == 0


def test_a_kernel_goes_on_after_a_handler_that_launches_another(ml):
    kernel = ml.compile(
        """kernel void k(device float* y, constant uint& n,
                         uint t [[thread_index_in_threadgroup]]) {
          threadgroup uint kept[64];
          kept[t] = t + n;
          y[t] = -1;
          metal::threadgroup_barrier(metal::mem_flags::mem_threadgroup);
          uint x = t;
          for (uint j = 0; j < n; ++j) x = x * x + j;
          y[64 + t] = x | 1;
          y[t] = kept[63 - t] - n;
        }""",
        "cpu",
    )["k"]

    def launch(turns):
        y = np.zeros(128, "f")
        kernel(y, turns, groups=1, group_size=64)
        assert y[:64].tolist() == list(range(64))[::-1]

    outer, turns, was_under_way = np.zeros(128, "f"), 1 << 20, []

    def handler(*_):
        was_under_way.append(outer[63] == -1)
        launch(1)

    launch(1)
    while not any(was_under_way):
        turns *= 2
        with handling(signal.SIGUSR1, handler, 0.02):
            kernel(outer, turns, groups=1, group_size=64)
        assert outer[:64].tolist() == list(range(64))[::-1]


def test_python_exits_while_a_daemon_thread_runs_an_endless_kernel(ml):
    program = f"""if True:
        import threading, time, numpy, metalloid
        kernel = metalloid.load({str(SOURCE)!r}, "cpu")["empty"]
        def launch():
            kernel(numpy.zeros(1, "f"), 1, threads=1)
        threading.Thread(target=launch, daemon=True).start()
        class SlowExit:
            def __del__(self, sleep=time.sleep):
                sleep(0.2)
        time.slow_exit = SlowExit()
        time.sleep(0.1)"""
    root = str(Path(ml.__file__).parents[1])
    environment = {**os.environ, "PYTHONPATH": root}
    subprocess.run(
        [sys.executable, "-c", program], env=environment, check=True, timeout=60
    )


@pytest.mark.parametrize("name", ["sum", "barriers"])
def test_the_command_line_is_stopped(build_dir, tmp_path, name):
    command = [build_dir / "bin" / "metalloid", "run", SOURCE, "--kernel", name]
    command += ["--device", "cpu", "--groups", "4", "--group-size", "64"]
    command += ["--out", f"y={tmp_path / 'y.npy'}:256", "--set"]
    subprocess.run([*command, "n=0"], check=True)
    with subprocess.Popen(
        [*command, "n=64"],
        stdout=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as program:
        try:
            with pytest.raises(subprocess.TimeoutExpired):
                program.wait(0.3)
            program.send_signal(signal.SIGINT)
            # Its output ends only when the child that runs the kernel has gone too.
            program.communicate(timeout=1)
        finally:
            program.kill()
    assert program.returncode == -signal.SIGINT
