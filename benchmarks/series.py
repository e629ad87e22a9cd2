"""Groups over time: the UN's years as one series, and ten nights of purchases with --follow."""

from pathlib import Path

import polars as pl

import relstore
from benchmarks.measuring import command, duration, seconds, table

NIGHTS = 10
LOOPED_EVERY = 6  # the loop of commands runs every sixth year, and its time is scaled up


def run(scratch: Path, data: Path | None) -> None:
    if data is None:
        print("Needs --data.\n")
        return
    years(scratch / "un.duckdb", data / "un_votes" / "votes.parquet")
    nights(scratch / "retail.duckdb", pl.read_parquet(data / "retail_customers" / "purchases.parquet"))


def years(path: Path, votes: Path) -> None:
    command(path, "ingest", votes, "--time", "year")
    whole = command(path, "solve", "--per", "year", "--anchor", "United States").seconds
    store = relstore.open(path)
    paths = store.query("from trajectories where mode = 'object'")
    periods = paths["period"].unique(maintain_order=True).to_list()
    some = periods[::LOOPED_EVERY]
    commands = sum(
        command(path, "solve", "--name", "one", "--where", f"time = {year}").seconds for year in some
    )
    looped = seconds(lambda: [store.solve(name=year, where=f"time = {year}") for year in periods])
    times = [whole, commands * len(periods) / len(some), looped]
    table(
        ["Years", "`solve --per year`", "A loop of commands, scaled up", "A loop in Python"],
        [[len(periods), *map(duration, times)]],
    )

    wide = paths.pivot("id", index="period", values="cluster")
    apart = wide.filter(pl.col("Poland") != pl.col("United Kingdom"))["period"]
    together = (wide["Belgium"] == wide["Netherlands"]).mean()
    recent = paths.filter(pl.col("period").is_in(periods[-50:]))
    row = [int(apart[-1]) + 1, f"{together:.0%}", paths["moved"].sum(), recent["moved"].sum()]
    table(
        ["Poland with Britain from", "Belgium with the Netherlands", "Moves", "In the last 50 years"], [row]
    )


def nights(path: Path, purchases: pl.DataFrame) -> None:
    store, days = relstore.open(path), purchases["day"].unique().sort()[-NIGHTS:]
    store.ingest(purchases.filter(pl.col("day") < days[0]), name="purchases", time="day")
    followed = plain = store.solve()

    def kept(before: relstore.Result, after: relstore.Result) -> str:
        both = before.clusters().join(after.clusters(), on="id")
        return f"{(both['cluster'] == both['cluster_right']).mean():.1%}"

    rows = []
    for day in days:
        store.ingest(purchases.filter(day=day), name="purchases", time="day", append=True)
        before, followed = followed, store.solve(follow="default")
        earlier, plain = plain, store.solve(name="plain")
        rows.append([day, followed.cluster_summary().height, kept(before, followed), kept(earlier, plain)])
    table(["Night", "Groups", "Keep their number with `--follow`", "Without"], rows)
