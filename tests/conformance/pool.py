"""Worker processes, so that a crash, hang or GPU fault costs only its own job."""

import multiprocessing
import queue
import signal
from concurrent.futures import ThreadPoolExecutor, as_completed

from .jobs import Outcome, perform


def serve(connection):
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    while True:
        connection.send(perform(connection.recv()))


class Worker:
    def __init__(self, timeout_seconds):
        self.timeout_seconds = timeout_seconds
        self.process = None

    def start(self):
        context = multiprocessing.get_context("spawn")
        self.connection, theirs = context.Pipe()
        self.process = context.Process(target=serve, args=(theirs,), daemon=True)
        self.process.start()
        theirs.close()

    def stop(self):
        if self.process is not None:
            self.process.kill()
            self.process.join()
            self.process = None

    def perform(self, job):
        if self.process is None:
            self.start()
        try:
            self.connection.send(job)
            if self.connection.poll(self.timeout_seconds):
                outcome = self.connection.recv()
            else:
                self.stop()
                return Outcome(error=f"No result in {self.timeout_seconds} s.")
        except (EOFError, ConnectionError):
            self.process.join()
            outcome = Outcome(error=f"The process ended with {self.process.exitcode}.")
        # A faulty launch may have spoilt the process for the next job.
        if outcome.error and (job.index is None or not self.process.is_alive()):
            self.stop()
        return outcome


def outcomes_of(jobs, processes, timeout_seconds):
    """Yields each job with its outcome, as they finish."""
    workers = [Worker(timeout_seconds) for _ in range(processes)]
    idle = queue.LifoQueue()
    for worker in workers:
        idle.put(worker)

    def perform_on_idle(job):
        worker = idle.get()
        try:
            return job, worker.perform(job)
        finally:
            idle.put(worker)

    threads = ThreadPoolExecutor(processes)
    try:
        futures = [threads.submit(perform_on_idle, job) for job in jobs]
        for future in as_completed(futures):
            yield future.result()
    finally:
        threads.shutdown(cancel_futures=True)
        for worker in workers:
            worker.stop()
