"""The limits on memory and threads that a container, a scheduler or the user sets."""

import multiprocessing
import sys
from pathlib import Path

import psutil
import pytest

import relstore
from relstore._util import cgroups, threads
from relstore._util.memory import available_memory

VERSION_1 = {
    "self": "4:memory:/slurm/job/step\n3:cpu,cpuacct:/slurm/job\n0::/",
    "memory/slurm/job/step/memory.limit_in_bytes": 9223372036854771712,
    "memory/slurm/job/step/memory.usage_in_bytes": 10,
    "memory/slurm/job/step/memory.stat": "",
    "memory/slurm/job/memory.limit_in_bytes": 1000,
    "memory/slurm/job/memory.usage_in_bytes": 700,
    "memory/slurm/job/memory.stat": "total_rss 600\ntotal_inactive_file 100",
    "cpu,cpuacct/slurm/job/cpu.cfs_quota_us": 250000,
    "cpu,cpuacct/slurm/job/cpu.cfs_period_us": 100000,
    "cpu,cpuacct/cpu.cfs_quota_us": -1,
    "cpu,cpuacct/cpu.cfs_period_us": 100000,
}
VERSION_2 = {
    "self": "0::/user.slice/job.scope",
    "user.slice/job.scope/memory.max": "max",
    "user.slice/job.scope/cpu.max": "max 100000",
    "user.slice/memory.max": 1000,
    "user.slice/memory.current": 700,
    "user.slice/memory.stat": "anon 600\nactive_file 40\ninactive_file 60",
    "user.slice/cpu.max": "250000 100000",
}


@pytest.fixture
def sixteen_cores(monkeypatch):
    monkeypatch.setattr("os.sched_getaffinity", lambda process: set(range(16)), raising=False)
    monkeypatch.setattr(threads, "_most_threads", threads._most_threads.__wrapped__)
    monkeypatch.setattr(threads, "_ASKED_THREADS", "")
    monkeypatch.setattr(cgroups, "_MEMBERSHIPS", Path("self"))
    monkeypatch.setattr(cgroups, "_ROOT", Path())


@pytest.mark.parametrize("files", [VERSION_1, VERSION_2], ids=["v1", "v2"])
def test_the_limits_of_an_enclosing_control_group_apply(sixteen_cores, files):
    for name, content in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(f"{content}\n")
    assert (available_memory(), threads.cores()) == (400, 3)


@pytest.mark.parametrize(("asked", "cores"), [("", 16), ("1", 1), ("64", 16), ("0", 16), ("many", 16)])
def test_omp_num_threads_limits_the_threads(sixteen_cores, monkeypatch, asked, cores):
    monkeypatch.setattr(threads, "_ASKED_THREADS", asked)
    assert threads.cores() == cores


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces it")
def test_ulimit_limits_the_memory():
    process = psutil.Process()
    before = process.rlimit(psutil.RLIMIT_AS)
    process.rlimit(psutil.RLIMIT_AS, (process.memory_info().vms + 500_000_000, before[1]))
    try:
        assert 400e6 < available_memory() < 600e6
    finally:
        process.rlimit(psutil.RLIMIT_AS, before)


@pytest.mark.skipif(sys.platform != "linux", reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_solve_in_a_forked_pool_is_refused_and_does_not_hang(women):
    relstore.solve(women, measure="cosine")
    with (
        multiprocessing.get_context("fork").Pool(1) as pool,
        pytest.raises(relstore.RelstoreError, match="spawn"),
    ):
        pool.apply_async(relstore.solve, [None]).get(30)
