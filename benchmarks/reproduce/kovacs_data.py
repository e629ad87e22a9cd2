"""Kovács, section 3: the Southern Women and the Senate."""

from __future__ import annotations

from importlib.resources import files

import numpy as np
import polars as pl
from scipy.stats import spearmanr

import relstore
from benchmarks.reproduce.figures import group_map, histogram, pairs, panels
from benchmarks.reproduce.study import Study, beside, scores

MEASURES = {"pearson": "Pearson", "generalized": "Generalized"}

# The published groups, as the paper lists them.
_EVELYNS = ["Evelyn", "Laura", "Theresa", "Brenda", "Charlotte", "Frances", "Eleanor", "Ruth"]
_NORAS = ["Verne", "Myra", "Katherine", "Sylvia", "Nora", "Helen", "Olivia", "Flora"]
_GROUPS = {
    "Freeman": [[*_EVELYNS, "Pearl"], [*_NORAS, "Dorothy"]],
    "Doreian": [_EVELYNS, _NORAS, ["Pearl", "Dorothy"]],
}


def women(study: Study) -> None:
    ties = pl.read_csv((files("relstore.fixtures") / "southern_women.csv").read_bytes())
    published = {
        source: pl.DataFrame({"id": groups}).with_row_index("group", 1).explode("id").select("id", "group")
        for source, groups in _GROUPS.items()
    }
    results = {measure: relstore.solve(ties, measure=measure) for measure in MEASURES}
    rows = []
    for source, groups in _GROUPS.items():
        for method in ("kmeans", "ward", "average", "kmedoids"):
            row = {"groups of": source, "clusters": len(groups), "method": method}
            found = {m: result.cluster(clusters=len(groups), method=method) for m, result in results.items()}
            row |= {MEASURES[m]: scores(found[m], published[source])["adjusted_rand"] for m in found}
            sizes = found["generalized"].cluster_summary()["size"]
            rows.append(row | {"generalized sizes": ", ".join(map(str, sizes))})
    study.table("women", "Southern Women: adjusted Rand index with the published groups", rows)
    events = results["generalized"].cluster(clusters=3).clusters("setting")
    events = events.group_by("cluster").agg(events=pl.col("id").str.join(", ")).sort("cluster")
    study.table("women_events", "Southern Women: three clusters of events", events.to_dicts())
    figure, axes = panels(1, 2, 5.5, 4.6)
    for panel, (measure, result) in zip(axes, results.items(), strict=True):
        group_map(panel, beside(result, published["Doreian"]), "group", MEASURES[measure], named=True)
    study.figure("kovacs_2", figure)


def senate(study: Study) -> None:
    if not (frames := study.read("senate109", "votes", "senators")):
        return
    votes, senators = frames
    results = {measure: relstore.solve(votes, measure=measure) for measure in MEASURES}
    facts = senators.select("object", "party", "icpsr")
    rows = []
    for measure, result in results.items():
        members = beside(result.cluster(clusters=2), facts).filter(pl.col("party").is_in(["D", "R"]))
        strays = members.filter(pl.col("party") != pl.col("party").mode().first().over("cluster"))
        sizes = np.abs(pairs(result.matrix()))
        rows.append(
            {
                "measure": MEASURES[measure],
                "rounds": result.rounds,
                "smallest absolute similarity": sizes.min(),
                "senator pairs beyond ±0.99": np.mean(sizes > 0.99),
                "vote pairs beyond ±0.99": np.mean(np.abs(pairs(result.matrix("setting"))) > 0.99),
                "with the other party": "; ".join(strays["id"]) or "nobody",
            }
        )
    study.table("senate", "The 109th Senate", rows)

    figure, (left, right) = panels(1, 2)
    histogram(left, results["pearson"], "Senators, Pearson")
    group_map(right, beside(results["pearson"], facts), "party", "Map, Pearson")
    study.figure("kovacs_3", figure)
    figure, (left, right) = panels(1, 2)
    histogram(left, results["generalized"], "Senators, generalized")
    histogram(right, results["generalized"], "Votes, generalized", "setting")
    study.figure("kovacs_4", figure)
    _position(study, beside(results["generalized"], facts))


def _position(study: Study, members: pl.DataFrame) -> None:
    if not (frames := study.read("senate101_110", "senators")):
        return
    members = members.join(frames[0].select(icpsr="object", score="nominate_dim1").drop_nulls(), on="icpsr")
    groups = {
        "all": members,
        "Democrats": members.filter(party="D"),
        "Republicans": members.filter(party="R"),
    }
    # An axis has no direction of its own, so one sign is chosen for the whole Senate.
    sign = np.sign(spearmanr(members["position"], members["score"]).statistic)
    rows = [
        {
            "senators": name,
            "count": group.height,
            "rank correlation": sign * spearmanr(group["position"], group["score"]).statistic,
        }
        for name, group in groups.items()
    ]
    study.table("position", "The 109th Senate: position against DW-NOMINATE", rows)


def senates(study: Study) -> None:
    if not (frames := study.read("senate101_110", "votes", "senators")):
        return
    votes, senators = frames
    figure, axes = panels(1, 2)
    rows = []
    for panel, (measure, title) in zip(axes, MEASURES.items(), strict=True):
        result = relstore.solve(votes, measure=measure, clusters=2, top=0)
        histogram(panel, result, title)
        party = beside(result, senators.select("object", "party"))["party"].to_numpy()
        partisan = np.isin(party, ["D", "R"])
        apart = pairs(_never_together(votes, result.ids()))
        judged = apart & pairs(partisan[:, None] & partisan)
        agrees = (pairs(result.matrix()) > 0) == pairs(party[:, None] == party)
        rows.append(
            {
                "measure": title,
                "rounds": result.rounds,
                "pairs who never voted together": apart.mean(),
                "of those, sign matches party": agrees[judged].mean(),
            }
        )
    study.table("senates", "The 101st to 110th Senates", rows)
    study.figure("kovacs_5", figure)


def _never_together(votes: pl.DataFrame, ids: pl.Series) -> np.ndarray:
    cast = votes.filter(pl.col("value") != 0).select(
        pl.col("object").replace_strict(ids, range(len(ids))), pl.col("setting").rank("dense") - 1
    )
    voted = np.zeros((len(ids), cast["setting"].n_unique()), np.float32)
    voted[cast["object"], cast["setting"]] = 1
    return voted @ voted.T == 0
