"""Whether `assess` and the quick check are right as often as they claim, and what they cost."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl
from scipy import sparse

import relstore
from benchmarks.measuring import duration, seconds, table
from relstore.network.relation import Relation
from relstore.trust.description import describe
from relstore.trust.significance import ChanceTest
from relstore.trust.tie_table import TieTable
from relstore.trust.trades import shuffled_links
from tests.chance import frame_of, links_of, null_links, null_ties, null_votes, spatial_votes

NULL_TABLES, NULL_DRAWS = 200, 39
LEGISLATURES, LEGISLATURE_DRAWS = 10, 50
PLAIN_SOLVES = 10  # timed, and scaled up to the number of draws
DRAWS = 200


def warned(result: relstore.Result) -> bool:
    return bool(result.run.description(result.modes[0]).like_noise)


def p_value(result: relstore.Result, random: np.random.Generator) -> float:
    """The test of `assess`, without the solves that its other figures need."""
    test = ChanceTest(result.run.tie_tables(), random)
    return test.significance([test.draw(random) for _ in range(NULL_DRAWS)]).p_value


def null_rows() -> Iterator[list[object]]:
    kinds = {
        "Ties, 60 × 40": lambda random: frame_of(null_ties(random)),
        "Network of 60": lambda random: links_of(null_links(random)),
        "Votes, 40 × 60": lambda random: frame_of(null_votes(random)),
    }
    for name, draw in kinds.items():
        significant, warnings = [], []
        for random in np.random.default_rng(0).spawn(NULL_TABLES):
            result = relstore.solve(draw(random))
            significant.append(p_value(result, random) <= 0.05)
            warnings.append(warned(result) or result.run.clusterings[result.modes[0]].count == 1)
        yield [name, f"{np.mean(significant):.1%}", f"{np.mean(warnings):.1%}"]


def interval_rows() -> Iterator[list[object]]:
    """The true position is that from 20 times as many votes. The ideal point is put on its scale by a line."""
    for missing in (0, 0.3, 0.6):
        figures = []
        for random in np.random.default_rng(0).spawn(LEGISLATURES):
            ideals = random.uniform(-1, 1, 60)
            few, many = (frame_of(spatial_votes(random, ideals, votes, missing)) for votes in (200, 4000))
            entities = relstore.solve(few).assess(draws=LEGISLATURE_DRAWS).entities().sort("id")
            low, position, high = entities.select("position_low", "position", "position_high").to_numpy().T
            true = relstore.solve(many, clusters=1).entities().sort("id")["position"].to_numpy()
            truths = true * np.sign(true @ position), np.polyval(np.polyfit(ideals, position, 1), ideals)
            figures.append(
                [*(np.mean((low <= each) & (each <= high)) for each in truths), np.mean(high - low)]
            )
        of_position, of_ideal, width = np.mean(figures, axis=0)
        yield [f"{missing:.0%}", f"{of_position:.1%}", f"{of_ideal:.1%}", f"{width:.2f}"]


def loyalty_rows() -> Iterator[list[object]]:
    ideals, stabilities = np.repeat([-1.0, 1.0, 0.0], [28, 28, 4]), []
    for random in np.random.default_rng(0).spawn(LEGISLATURES):
        result = relstore.solve(frame_of(spatial_votes(random, ideals, 200, 0.1)), clusters=2)
        stabilities.append(result.assess(draws=LEGISLATURE_DRAWS).entities().sort("id")["stability"])
    means = np.mean(stabilities, axis=0)
    yield ["Loyal", f"{means[ideals != 0].mean():.2f}"]
    yield ["Between the parties", f"{means[ideals == 0].mean():.2f}"]


def overlap_rows() -> Iterator[list[object]]:
    """Four planted groups, from faint to sharp."""
    random, truth = np.random.default_rng(0), np.arange(400) % 4
    for inside in (0.05, 0.06, 0.09):
        cells = random.random((400, 400)) < np.where(truth[:, None] == truth, inside, 0.015)
        result = relstore.solve(frame_of(cells), clusters=4).assess(draws=LEGISLATURE_DRAWS)
        found = result.clusters()["cluster"].to_numpy() == np.arange(1, 5)[:, None]
        planted = truth[result.ids()] == np.arange(4)[:, None]
        overlaps = (found[:, None] & planted).sum(axis=2) / (found[:, None] | planted).sum(axis=2)
        yield [f"{overlaps.max(axis=1).mean():.2f}", f"{result.cluster_summary()['stability'].mean():.2f}"]


def real_rows(data: Path) -> Iterator[list[object]]:
    for file in ("karate/links", "lawyers/links", "senate109/votes", "cora/words"):
        yield real_row(
            file.split("/")[0], pl.read_parquet(data / f"{file}.parquet").unique(maintain_order=True)
        )


def real_row(name: str, ties: pl.DataFrame) -> list[object]:
    result, assessed = relstore.solve(ties, duplicates="max"), []
    time = seconds(lambda: assessed.append(result.assess(draws=DRAWS)))
    loop = seconds(lambda: [relstore.solve(ties, duplicates="max") for _ in range(PLAIN_SOLVES)])
    ratio = time / (loop * DRAWS / PLAIN_SOLVES)
    return [name, f"{assessed[0].significance()['p_value'].item():.3f}", duration(time), f"{ratio:.2f}"]


def check_rows(data: Path) -> Iterator[list[object]]:
    karate = relstore.solve(pl.read_parquet(data / "karate/links.parquet"))
    links = sparse.triu(karate.run.require_ties().relations[0].matrix).coords
    rewired = (shuffled_links(links, 34, False, random) for random in np.random.default_rng(0).spawn(100))
    warnings = sum(warned(relstore.solve(pl.DataFrame({"source": a, "target": b}))) for a, b in rewired)
    yield ["Warnings on the karate club; on 100 rewirings", f"{int(warned(karate))}; {warnings}"]
    purchases = pl.read_parquet(data / "retail_customers/purchases.parquet").drop("day")
    for clusters in (None, 12):
        traits = relstore.solve(purchases, duplicates="sum", clusters=clusters).cluster_traits()
        least = traits.filter(pl.col("rank") <= 5)["share_in"].min()
        yield [
            f"retail_customers, {traits['cluster'].max()} clusters: least share of a top trait",
            f"{least:.1%}",
        ]
    senate = relstore.solve(pl.read_parquet(data / "senate109/votes.parquet"))
    members = senate.typical_members(top=100)
    cluster, rank, _ = members.filter(pl.col("id").str.contains("COLLINS")).row(0)
    yield [
        "senate109: Collins's rank as a typical member",
        f"{rank} of {members.filter(cluster=cluster).height}",
    ]


def cost_rows() -> Iterator[list[object]]:
    """Both modes of a million objects in 20 groups, which have 70% of their ties among their own settings."""
    random, objects, settings, groups = np.random.default_rng(0), 1_000_000, 10_000, 20
    labels = {"object": random.integers(groups, size=objects), "setting": np.arange(settings) % groups}
    rows = np.repeat(np.arange(objects, dtype=np.int32), 12)
    columns = random.integers(settings, size=len(rows))
    own = columns - columns % groups + labels["object"][rows]
    columns = np.where(random.random(len(rows)) < 0.7, own, columns).astype(np.int32)
    relation = Relation("ties", *labels, sparse.coo_array((np.ones(len(rows)), (rows, columns))).tocsr())
    relation.rows_of("setting")  # the solver has made this by now
    time = seconds(lambda: describe([TieTable(relation, ("object", "setting"))], labels), repeats=3)
    yield ["Traits and the quick check, 12M ties", duration(time)]


def run(scratch: Path, data: Path | None) -> None:
    table([f"{NULL_TABLES} tables with no groups", "Significant at 0.05", "Solve warns"], null_rows())
    table(["Votes missing", "True position covered", "Ideal point covered", "Width"], interval_rows())
    table(["Members", "Stability"], loyalty_rows())
    table(["Overlap with the planted groups", "Stability"], overlap_rows())
    table(["Work", "Time"], cost_rows())
    if data:
        table([f"{DRAWS} draws", "p", "Time", "Ratio to a loop of solves"], real_rows(data))
        table(["Check", "Result"], check_rows(data))
