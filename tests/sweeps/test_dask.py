import signal
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from typing import NamedTuple

import edited_code
import numpy as np
import pytest
from processes import RLX, free_port, wait_for

import rlx
from rlx.solvers.support.progress import Cancelled, listening

distributed = pytest.importorskip("distributed")

PIPES = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}


class Cluster(NamedTuple):
    address: str
    scheduler: subprocess.Popen
    workers: list[subprocess.Popen]


@contextmanager
def started(folder, workers, threads=1):
    """A real scheduler and its workers on loopback."""
    port = free_port()
    address = f"tcp://127.0.0.1:{port}"
    with ExitStack() as stack:

        def start(program, *words):
            command = [sys.executable, "-m", f"distributed.cli.dask_{program}", *words]
            command += ["--host", "127.0.0.1", "--no-dashboard"]
            command += ["--dashboard-address", "127.0.0.1:0"]
            process = stack.enter_context(
                subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL)
            )
            stack.callback(process.kill)
            return process

        scheduler = start("scheduler", "--port", str(port))
        words = address, "--nthreads", str(threads), "--no-nanny"
        processes = [start("worker", *words) for _ in range(workers)]
        with distributed.Client(address, timeout=60) as client:
            if workers:
                client.wait_for_workers(workers, timeout=60)
        yield Cluster(address, scheduler, processes)


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    with started(tmp_path_factory.mktemp("cluster"), 1, threads=2) as cluster:
        yield cluster.address


def running_tasks(address):
    with distributed.Client(address) as client:
        return sum(client.run(lambda dask_worker: len(dask_worker.active_threads)).values())


def test_a_cluster_gives_the_local_cells_though_a_worker_is_killed_midway(tmp_path):
    axes, killed_at = {"eta": "0.01:30:16", "tau": "0.05:1:8"}, []

    def kill_one(task, fraction):
        if task == "Sweeping" and fraction and not killed_at:
            killed_at.append(fraction)
            cluster.workers[0].kill()

    with started(tmp_path, 2) as cluster, listening(kill_one):
        remote = rlx.sweep("ding2023", steps=400, scheduler=cluster.address, **axes)
    assert 0 < killed_at[0] < 1
    for name, column in rlx.sweep("ding2023", steps=400, **axes).table().items():
        np.testing.assert_equal(remote.table()[name], column)


def test_a_comparison_on_a_cluster_is_the_local_one(address):
    given = (
        ["garnet:seed=0..2", rlx.load("chain", constraints=["effort<=-1"])],
        ["rpg-pd", "npg-pd"],
    )
    remote, local = (rlx.compare(*given, steps=20, scheduler=each) for each in (address, None))
    assert np.array_equal(remote["error"], local["error"], equal_nan=True)
    assert remote.summary()["failed"] == [0, 0, 1, 1]


def test_workers_never_run_an_old_copy_of_the_users_files(address, tmp_path, monkeypatch):
    edited_code.check_edits_are_seen(tmp_path / "a", scheduler=address)
    edited_code.check_an_imported_class_is_sent_as_it_is(
        tmp_path / "b", monkeypatch, scheduler=address
    )


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_workers_stop_when_the_command_does(address, ending):
    words = f"sweep chain --eta 0.01:1:40 --steps 1e8 --scheduler {address}"
    with subprocess.Popen([RLX, *words.split()], **PIPES) as process:
        wait_for(lambda: running_tasks(address) == 2, 60)
        process.send_signal(ending)
        assert "Traceback" not in process.communicate(timeout=30)[1]
    wait_for(lambda: running_tasks(address) == 0, 15)


def test_a_lost_scheduler_is_one_line_and_loses_no_finished_run(tmp_path):
    program = """
import os, sys, rlx
from rlx.solvers.support.progress import listening
with listening(lambda task, done: task == "Sweeping" and done and os.kill(int(sys.argv[2]), 9)):
    sweep = rlx.sweep("chain", eta="0.01:1:100", tau="0.1:1:100", scheduler=sys.argv[1])
print(len(sweep["error"]))
"""
    with started(tmp_path, 1) as (address, scheduler, _):
        command = [sys.executable, "-c", program, address, str(scheduler.pid)]
        done = subprocess.run(command, timeout=90, **PIPES)
    assert done.returncode == 0, done.stderr
    assert 0 < int(done.stdout) < 10_000
    (line,) = done.stderr.splitlines()
    assert f"Lost the Dask scheduler at {address}." in line


def test_a_bad_address_is_named():
    with pytest.raises(rlx.InputError, match="Cannot reach a Dask scheduler"):
        rlx.sweep("bandit", eta=[0.1], scheduler="nonsense://127.0.0.1")


def test_a_cluster_without_workers_says_what_it_waits_for(tmp_path):
    def give_up(task, fraction):
        if task == "Waiting for a worker of the cluster":
            raise Cancelled

    with started(tmp_path, 0) as cluster, listening(give_up), pytest.raises(Cancelled):
        rlx.sweep("chain", steps=1, eta=[0.1], scheduler=cluster.address)
