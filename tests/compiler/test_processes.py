"""The compiler is another process. Its host must not notice, whatever it does."""

import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="It reads /proc.")

HOST = """
import os, signal, sys, threading, time, warnings
import metalloid as ml, numpy as np
warnings.simplefilter("ignore")
# A shell starts its background jobs with SIGINT ignored.
signal.signal(signal.SIGINT, signal.default_int_handler)

def build(n):
    y = np.zeros(1, "i4")
    ml.compile("kernel void k(device int& y) { y = %d; }" % n, "cpu")["k"](y, threads=1)
    assert y[0] == n

def compile_for_long():
    print("compiling", flush=True)
    ml.compile('''
        template <int N, long P> struct T {
          enum { n = T<N - 1, 2 * P>::n + T<N - 1, 2 * P + 1>::n };
        };
        template <long P> struct T<0, P> { enum { n }; };
        kernel void k(device int& y) { y = T<40, 0>::n; }''', "cpu")["k"]
"""


@pytest.fixture
def start(tmp_path):
    hosts = []

    def start_host(code):
        hosts.append(
            subprocess.Popen(
                [sys.executable, "-c", HOST + code],
                env={**os.environ, "METALLOID_CACHE_DIR": str(tmp_path / "cache")},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
            )
        )
        return hosts[-1]

    yield start_host
    for host in hosts:
        with host:
            host.kill()


def output_of(host):
    output = host.communicate(timeout=120)[0]
    assert host.returncode == 0, output
    return output


def workers_of(host):
    """The processor seconds of each, by process id."""
    found = {}
    for folder in Path("/proc").glob("[0-9]*"):
        try:
            words = (folder / "cmdline").read_bytes().split(b"\0")
            ticks = (folder / "stat").read_text().rpartition(")")[2].split()[11]
        except OSError:
            continue
        if words[1:2] == [b"--serve"] and words[3] == b"%d" % host.pid:
            found[int(folder.name)] = int(ticks) / os.sysconf("SC_CLK_TCK")
    return found


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return result


def busy_worker_of(host):
    assert host.stdout.readline() == "compiling\n"
    return wait_for(lambda: [p for p, s in workers_of(host).items() if s > 0.2])[0]


def test_ctrl_c_stops_a_compile(start):
    host = start("""
try:
    compile_for_long()
except KeyboardInterrupt:
    print("stopped", flush=True)
input()
build(1)""")
    busy_worker_of(host)
    host.send_signal(signal.SIGINT)
    assert host.stdout.readline() == "stopped\n"
    wait_for(lambda: not workers_of(host), seconds=3)
    host.stdin.write("\n")
    output_of(host)


def test_a_worker_dies_with_its_host_although_a_fork_holds_its_socket(start):
    host = start("""
build(1)
if os.fork() == 0:
    sys.stdin.read()
    os._exit(0)
compile_for_long()""")
    busy_worker_of(host)
    host.kill()
    host.wait()
    wait_for(lambda: not workers_of(host), seconds=3)


@pytest.mark.parametrize(
    ("name", "words"),
    [("SIGSEGV", "crashed"), ("SIGABRT", "crashed"), ("SIGKILL", "no answer")],
)
def test_a_crash_is_a_compile_error(start, name, words):
    host = start("""
try:
    compile_for_long()
except ml.CompileError as error:
    print(error)
build(1)""")
    os.kill(busy_worker_of(host), getattr(signal, name))
    assert words in output_of(host)


@pytest.mark.parametrize(
    "is_killed", [True, pytest.param(False, marks=pytest.mark.slow)]
)
def test_an_idle_worker_that_has_ended_is_replaced(start, is_killed):
    host = start("build(1); print(flush=True); input(); build(2)")
    host.stdout.readline()
    (worker,) = workers_of(host)
    if is_killed:
        os.kill(worker, signal.SIGKILL)
    wait_for(lambda: not workers_of(host))
    host.stdin.write("\n")
    output_of(host)


SCRIPTS = {
    "forks during the first compile": """
thread, children = threading.Thread(target=build, args=[100]), []
thread.start()
while len(children) < 8:
    children.append(os.fork())
    if children[-1] == 0:
        signal.alarm(60)
        build(100 + len(children) % 2)
        os._exit(0)
    time.sleep(0.002)
assert not any([os.waitpid(child, 0)[1] for child in children])
build(102)""",
    "compiles on 16 threads": """
from concurrent.futures import ThreadPoolExecutor
list(ThreadPoolExecutor(16).map(build, range(32)))""",
    "ignores SIGCHLD": """
signal.signal(signal.SIGCHLD, signal.SIG_IGN)
build(1)""",
    "waits for any child": """
build(1)
child = os.fork() or os._exit(0)
assert os.wait()[0] == child
try:
    sys.exit(f"It has another child: {os.waitpid(-1, os.WNOHANG)}")
except ChildProcessError:
    build(2)""",
    "waits for the end of a pipe": """
reader, writer = os.pipe()
os.set_inheritable(writer, True)
build(1)
os.close(writer)
os.set_blocking(reader, False)
assert os.read(reader, 1) == b''""",
    "closes every descriptor": """
build(1)
os.closerange(3, 100)
files = [os.open(os.devnull, os.O_RDONLY) for _ in range(10)]
build(2)
assert all(os.path.samestat(os.fstat(file), os.stat(os.devnull)) for file in files)""",
    "has no standard streams": """
os.closerange(0, 3)
build(1)
build(2)
os._exit(0)""",
}


@pytest.mark.parametrize("habit", SCRIPTS)
def test_a_host_that(start, habit):
    output_of(start(SCRIPTS[habit]))


def test_a_compiler_of_another_identity_shares_no_entry(build_dir, tmp_path):
    shutil.copy(build_dir / "bin" / "metalloid", tmp_path)
    folder = tmp_path / "libexec" / "metalloid"
    shutil.copytree(build_dir / "libexec" / "metalloid", folder, symlinks=True)
    (tmp_path / "k.metal").write_text("kernel void k(device int& y) { y = 1; }")

    def log():
        return subprocess.run(
            ["./metalloid", "plan", "k.metal", "--threads=1", "--device=cpu"],
            cwd=tmp_path,
            env={"METALLOID_CACHE_DIR": "cache", "METALLOID_LOG": "1"},
            capture_output=True,
            text=True,
        ).stderr

    assert f"started {folder}" in log()
    assert "started" not in log()
    with (folder / "identity").open("a") as file:
        file.write(" upgraded")
    assert "compiled 'k'" in log()

    (folder / "identity").write_text("of another version of the library")
    assert str(folder) not in log()
