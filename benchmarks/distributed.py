"""A solve on two local Dask workers beside the same solve on threads: time, traffic and memory. Linux only."""

import json
import logging
import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

OBJECTS, SLOTS, CHOICES, GROUPS = 50_000, 1000, 24, 3
SETTINGS = SLOTS * CHOICES
ROWS_PER_FILE = 1_000_000
FILES = (4, 12, 44)
WORKERS, WORKER_LIMIT = 2, 500e6
BYTES_PER_TIE = 12  # of the sparse matrix: a float64 value and an int32 column

# Each solve has a process of its own, so that its peak memory is its own.
_SOLVE = """
import json, sys, time, pathlib, polars as pl, psutil, relstore, relstore.api.stored_tables
folder, store, address = pathlib.Path(sys.argv[1]), relstore.open(sys.argv[2]), sys.argv[3]
marks = []
def progress(step, done):
    if step == "Solving":
        marks.append((time.perf_counter(), psutil.net_io_counters(pernic=True)["lo"].bytes_sent))
start = time.perf_counter()
if address:
    store.solve(folder, scheduler=address, measure="generalized", progress=progress)
else:
    store.save(relstore.solve(pl.read_parquet(folder), measure="generalized", progress=progress))
print(json.dumps([time.perf_counter() - start, marks, open("/proc/self/status").read()]))
"""


@dataclass(frozen=True)
class Measured:
    seconds: float
    peak: int
    round_seconds: np.ndarray
    round_bytes: np.ndarray  # all that crossed the loopback interface, Dask's own messages included


def simulate(folder: Path, files: int) -> None:
    """Every file has ties of every object, shuffled. An object picks once in a slot, often as its group does."""
    folder.mkdir()
    random, each = np.random.default_rng(0), ROWS_PER_FILE // OBJECTS
    first_slot, steps = random.integers(SLOTS, size=OBJECTS), random.permutation(SLOTS)
    for file in range(files):
        objects, turns = np.divmod(random.permutation(ROWS_PER_FILE), each)
        choices = random.integers(CHOICES, size=ROWS_PER_FILE)
        loyal = random.random(ROWS_PER_FILE) < 0.5
        choices = np.where(loyal, choices // GROUPS * GROUPS + objects % GROUPS, choices)
        slots = (first_slot[objects] + steps[turns + file * each]) % SLOTS
        values = random.integers(1, 6, ROWS_PER_FILE)
        frame = pl.DataFrame({"object": objects, "setting": slots * CHOICES + choices, "value": values})
        frame.write_parquet(folder / f"{file:03}.parquet")


def peak_in(status: str) -> int:
    return int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) * 1024


def measure(folder: Path, address: str = "") -> Measured:
    store = folder.with_suffix(".duckdb")
    command = [sys.executable, "-c", _SOLVE, str(folder), str(store), address]
    seconds, marks, status = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
    store.unlink()
    return Measured(seconds, peak_in(status), *np.diff(marks, axis=0).T)


def on_dask(folder: Path) -> tuple[Measured, int, int]:
    """The solve, the largest peak of a worker, and how many workers had to be restarted."""
    from distributed import LocalCluster

    with LocalCluster(
        n_workers=WORKERS,
        threads_per_worker=1,
        memory_limit=int(WORKER_LIMIT),
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},  # its status pages, on any free port
        local_directory=str(folder.parent),
        silence_logs=logging.ERROR,
    ) as cluster:
        before = {nanny.pid for nanny in cluster.workers.values()}
        measured = measure(folder, cluster.scheduler_address)
        after = {nanny.pid for nanny in cluster.workers.values()}
        peak = max(peak_in(Path(f"/proc/{pid}/status").read_text()) for pid in after)
    return measured, peak, len(before - after)


def run(scratch: Path, data: Path | None) -> None:
    """Print the measurements and the estimate as Markdown tables."""
    print(
        f"Simulated Parquet folders of {OBJECTS:,} objects and {SETTINGS:,} settings, from files to stored run. "
        f"{WORKERS} workers of one thread, with a memory limit of {WORKER_LIMIT / 1e6:.0f} MB each. "
        "A round is the median one; its traffic is all that crossed the loopback interface.\n"
    )
    print(
        "| Ties | Matrix MB | Threads s | Dask s | Ratio | Round on threads ms | Round on Dask ms "
        "| MB moved per round (most) | Threads peak MB | Client peak MB | Worker peak MB | Restarts |"
    )
    print("|---:" * 12 + "|")
    for files in FILES:
        folder, ties = scratch / f"ties{files}", files * ROWS_PER_FILE
        simulate(folder, files)
        threads, (dask, worker_peak, restarts) = measure(folder), on_dask(folder)
        rounds = [np.median(each.round_seconds) for each in (threads, dask)]
        print(
            f"| {ties:,} | {ties * BYTES_PER_TIE / 1e6:,.0f} | {threads.seconds:.1f} | {dask.seconds:.1f} "
            f"| {dask.seconds / threads.seconds:.1f} | {rounds[0] * 1e3:.0f} | {rounds[1] * 1e3:.0f} "
            f"| {np.median(dask.round_bytes) / 1e6:.1f} ({dask.round_bytes.max() / 1e6:.1f}) "
            f"| {threads.peak / 1e6:,.0f} | {dask.peak / 1e6:,.0f} | {worker_peak / 1e6:,.0f} | {restarts} |",
            flush=True,
        )
    estimate(dask, ties)


def estimate(largest: Measured, measured_ties: int) -> None:
    ties, objects, settings, machines, threads, width, link = 1e10, 1e7, 1e5, 16, 8, 16, 1.25e9
    scale = ties / measured_ties * WORKERS / (machines * threads)
    # The factor goes to the scheduler and on to each worker as float32; sums come back as float64.
    moved = settings * width * (4 * (machines + 1) + 8 * (machines + 1))
    rounds = len(largest.round_seconds) + 1
    one_round = largest.round_seconds.mean() * scale + moved / link
    rest = (largest.seconds - largest.round_seconds.sum()) * scale
    print(
        f"\n**An estimate, not a measurement**, for 10 billion ties of {objects:,.0f} objects and {settings:,.0f} "
        f"settings on {machines} workers of {threads} threads. It assumes that a thread is as fast per tie as in "
        f"the last row, that the work divides evenly, {rounds} rounds as there, factors {width} wide, 10 Gbit/s, "
        "and a scheduler that keeps up. The total scales the last row by ties alone, so add the time that one "
        "machine takes for the clusters, neighbours and saving of that many entities.\n"
    )
    print("| Estimate for 10 billion ties | |\n|---|---:|")
    # As given, as weighted and by setting at 12 bytes each, and the solver's own at 8.
    print(f"| Memory or disk per worker | {ties * (3 * BYTES_PER_TIE + 8) / machines / 1e9:.0f} GB |")
    print(f"| Moved per round | {moved / 1e6:,.0f} MB |")
    print(f"| One round | {one_round:.1f} s |")
    print(f"| All the work that grows with ties | {(rest + rounds * one_round) / 60:.0f} min |")
