"""A quiet Dask cluster on the loopback interface."""

import logging

import pytest

distributed = pytest.importorskip("distributed")


def local_cluster(workers):
    return distributed.LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},  # its status pages, on any free port
        silence_logs=logging.CRITICAL,
    )


@pytest.fixture(scope="module", autouse=True)
def little_monitoring():
    """An idle cluster otherwise costs as much as the solves."""
    quiet = {
        "distributed.worker.profile.enabled": False,
        "distributed.worker.memory.monitor-interval": "5s",
        "distributed.admin.tick.interval": "5s",
        "distributed.admin.system-monitor.interval": "5s",
        "distributed.admin.system-monitor.gil.enabled": False,
        "distributed.scheduler.work-stealing-interval": "5s",
    }
    with pytest.importorskip("dask").config.set(quiet):
        yield
