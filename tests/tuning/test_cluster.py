"""Sweeps on a Dask cluster of two worker processes."""

import os
import signal
import time

import pytest

from track_gen import tuning
from track_gen._src.study.parallel import ClusterError, map_chunks
from track_gen.cli import main
from track_gen.settings import preset

distributed = pytest.importorskip("distributed")


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    options["scheduler_kwargs"] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        distributed.Client(cluster, set_as_default=False) as connected,
    ):
        yield connected


def test_the_command_writes_the_same_table_with_a_scheduler(client, tmp_path):
    command = ["sweep", "-n", "8", "--vary", "rad=0.1,0.4", "--vary", "half_width=0.05:0.1:3"]
    plain, spread = tmp_path / "plain.csv", tmp_path / "spread.csv"
    assert main([*command, "--out", str(plain)]) == 0
    assert main([*command, "--out", str(spread), "--scheduler", client.scheduler.address]) == 0
    assert spread.read_bytes() == plain.read_bytes()


def test_a_data_set_has_the_same_bytes_with_a_scheduler(client, tmp_path):
    command = ["render", "--preset", "drone-arena", "-n", "7", "--per-course", "2"]
    command += ["--size", "32x24", "--fidelity", "low", "--noise", "shot=0.02", "--out"]
    assert main([*command, str(tmp_path / "a")]) == 0
    assert main([*command, str(tmp_path / "b"), "--scheduler", client.scheduler.address]) == 0
    plain, spread = (
        {p.relative_to(d): p.read_bytes() for p in d.rglob("*.*")} for d in tmp_path.iterdir()
    )
    assert len(plain) > 28 and plain == spread


def test_chunks_can_come_in_order_and_their_errors_come_back(client):
    found = map_chunks(abs, range(0, -20, -1), scheduler=client, ordered=True)
    assert list(found) == [(index, index) for index in range(20)]
    with pytest.raises(ValueError, match="invalid literal"):
        list(map_chunks(int, ["1", "x"], scheduler=client))
    with pytest.raises(ClusterError, match="tcp://HOST:PORT"):
        list(map_chunks(abs, [1], scheduler=" "))


def test_a_lost_connection_is_a_cluster_error(client):
    other = distributed.Client(client.scheduler.address, set_as_default=False)
    found = map_chunks(abs, range(100), scheduler=other)
    next(found)
    while any(future.status == "pending" for future in list(other.futures.values())):
        time.sleep(0.01)  # so that finished chunks are still to be fetched
    other.close()
    with pytest.raises(ClusterError, match="lost the Dask scheduler"):
        list(found)


def test_a_worker_is_killed_halfway(client, tmp_path):
    start, axes = preset("default"), ["half_width=0.05:0.1:20"]
    plain = tuning.sweep(start, axes, 8, out=tmp_path / "plain.csv")
    workers, killed = client.run(os.getpid), []

    def kill_one(done, total):
        if done >= total / 2 and not killed:
            busiest = max(client.processing().items(), key=lambda worker: len(worker[1]))[0]
            os.kill(workers[busiest], signal.SIGKILL)
            killed.append(done / total)

    out = tmp_path / "spread.csv"
    assert tuning.sweep(start, axes, 8, out=out, scheduler=client, progress=kill_one) == plain
    assert killed == [0.5] and out.read_bytes() == (tmp_path / "plain.csv").read_bytes()
