"""A real Dask cluster of worker processes, on loopback."""

import inspect
import os
import subprocess
import sys
import time
from contextlib import contextmanager

import numpy as np
from distributed import Client, LocalCluster

from chunkscope.io import Progress
from servers import LOOPBACK

CUBE = np.random.default_rng(0).integers(0, 999, (96, 256, 256), "int32")
"""Enough for a job to be caught in the middle."""


class Workers:
    """A scheduler in this process, and workers that nothing restarts."""

    def __init__(self, cluster, client, folder):
        self.address, self.client, self._folder = cluster.scheduler_address, client, folder
        self._cluster, self.scheduler = cluster, cluster.scheduler
        self.processes = []

    def add(self, count=1, threads=2, **environment):
        """An empty value takes a variable out of the workers' environment."""
        # Any other host, or a dashboard's default address, would open a port to the network or probe a route.
        code = (
            "import asyncio, sys, distributed\n"
            "async def serve():\n"
            f"    worker = await distributed.Worker(sys.argv[1], host={LOOPBACK!r}, nthreads={threads},\n"
            f"        dashboard=False, dashboard_address='{LOOPBACK}:0', local_directory='.', memory_limit=0)\n"
            "    await worker.finished()\n"
            "asyncio.run(serve())"
        )
        variables = {name: value for name, value in (os.environ | environment).items() if value}
        expected = len(self.client.nthreads()) + count
        with open(self._folder / "log", "ab") as log:
            command = [sys.executable, "-c", code, self.address]
            added = [subprocess.Popen(command, cwd=self._folder, env=variables, stderr=log) for _ in range(count)]
        self.processes += added
        wait_until(lambda: len(self.client.nthreads()) == expected)
        return added

    def call(self, function, *arguments):
        """On every worker, which need not be able to import the function."""
        source = f"import os\n{inspect.getsource(function)}\n{function.__name__}(*{arguments!r})"
        self.client.run(exec, source, {})

    def stop_scheduler(self):
        self.client.close()
        self._cluster.close()

    def tasks_run(self):
        """By kind, since the scheduler started."""
        return {name: prefix.state_counts["memory"] for name, prefix in self.scheduler.task_prefixes.items()}


@contextmanager
def dask_cluster(folder):
    options = {"host": LOOPBACK, "dashboard_address": None, "scheduler_kwargs": {"dashboard_address": f"{LOOPBACK}:0"}}
    with LocalCluster(n_workers=0, **options) as cluster, Client(cluster, set_as_default=False) as client:
        workers = Workers(cluster, client, folder)
        try:
            yield workers
        finally:
            for process in workers.processes:
                process.kill()
                process.wait()


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


class Midway(Progress):
    """Calls `act` once, when a share of an activity is done. `written` is how much there was to write."""

    def __init__(self, act=None, activity="Writing", share=0.3):
        super().__init__()
        self._act, self._activity, self._share = act, activity, share
        self.has_acted, self.written, self.activities = False, 0, []

    def begin(self, activity, total=0):
        super().begin(activity, total)
        self.activities.append(activity)
        self.written += total * activity.startswith("Writing")

    def advance(self, amount=1):
        super().advance(amount)
        assert self.done <= self.total
        is_due = self.activity.startswith(self._activity) and self.done >= self.total * self._share
        with self._lock:
            acts, self.has_acted = self._act and is_due and not self.has_acted, self.has_acted or is_due
        if acts:
            self._act(self)
