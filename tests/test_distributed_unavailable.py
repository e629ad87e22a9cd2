"""What `--scheduler` says when there is no cluster to work on, or before it looks for one."""

import socket
from contextlib import contextmanager
from types import SimpleNamespace

import pytest
from local_dask import little_monitoring, local_cluster  # noqa: F401 (the fixture applies once imported)

import relstore


@contextmanager
def unchanged(store, women):
    store.ingest(women, name="women")
    store.solve()
    before = store.path.read_bytes()
    yield
    assert store.path.read_bytes() == before


@pytest.fixture
def closed_port():
    with socket.socket() as bound:  # bound but not listening, so that nothing else can take the port
        bound.bind(("127.0.0.1", 0))
        yield f"tcp://127.0.0.1:{bound.getsockname()[1]}"


def test_a_closed_port_is_a_clear_error(store, women, cli, closed_port, monkeypatch):
    monkeypatch.setattr("relstore.distributed.workers.CONNECT_WAIT", 1)
    with unchanged(store, women):
        output = cli("solve", "--scheduler", closed_port, code=1).output
    assert output.startswith(f"Error: No Dask scheduler answered at {closed_port}")


def test_a_cluster_without_workers_is_a_clear_error(store, women, monkeypatch):
    monkeypatch.setattr("relstore.distributed.workers.WORKER_WAIT", 0.2)
    with local_cluster(1) as cluster, unchanged(store, women):

        def progress(step, done):
            if step == "Solving" and cluster.workers:
                cluster.sync(cluster.scale_down, list(cluster.workers))

        with pytest.raises(relstore.RelstoreError, match="No Dask worker has been able to work"):
            store.solve(scheduler=cluster.scheduler_address, progress=progress)
        monkeypatch.setattr("relstore.distributed.workers.FIRST_WORKER_WAIT", 0.2)
        with pytest.raises(relstore.RelstoreError, match="has no workers"):
            store.solve(scheduler=cluster.scheduler_address)


def test_a_running_worker_is_seen_behind_many_paused_ones():
    from relstore.distributed.workers import Workers

    def scheduler_info(n_workers=5):
        statuses = (["paused"] * 7 + ["running"])[: None if n_workers == -1 else n_workers]
        return {"workers": {number: {"status": status} for number, status in enumerate(statuses)}}

    assert Workers(SimpleNamespace(scheduler_info=scheduler_info))._any_running()


@pytest.mark.parametrize("address", ["", "127.0.0.1", 8786])
def test_a_malformed_address_is_a_clear_error(women, address):
    with pytest.raises(relstore.OptionError, match="such as tcp://"):
        relstore.solve(women, scheduler=address)


@pytest.mark.parametrize(
    "arguments",
    [
        ["--measure", "cosine"],
        ["--method", "ward"],
        ["--min-ties", "2"],
        ["--overlap", "0.5"],
        ["--where", "value > 0"],
        ["--links", "women"],
        ["--weights", "women=2"],
        ["--directed"],
        ["women", "women"],
    ],
)
def test_other_options_are_refused_before_connecting(cli, closed_port, arguments):
    assert "--scheduler does not cover" in cli("solve", "--scheduler", closed_port, *arguments, code=2).output


def test_a_missing_dask_names_the_extra(women, closed_port, monkeypatch):
    monkeypatch.setattr("relstore.distributed.coverage.find_spec", lambda name: None)
    with pytest.raises(relstore.RelstoreError, match="extra `dask`"):
        relstore.solve(women, scheduler=closed_port)
