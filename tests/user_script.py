"""A user's script. CI checks its types, and runs it, against the installed wheel."""

import polars as pl

import relstore

votes = pl.DataFrame({"who": list("aabbccd"), "bill": list("xyxyzwz")})
result: relstore.Result = relstore.solve(votes.lazy(), object="who", setting="bill", rounds=2, clusters=2)
frames: list[pl.DataFrame] = [result.neighbors(), result.clusters(mode="setting"), result.place(votes)]
likeness: float | None = result.similarity("a", "b")
assert likeness == result.matrix()[0, 1] == 1 and result.ids().to_list() == list("abcd")

try:
    with relstore.open("script.duckdb") as store:
        store.ingest(votes, name="votes", object="who", setting="bill")
        store.save(result, "kept")
        assert store.solve("votes", weighting="tfidf").converged
        assert store.query("select * from clusters").height == 16
        store.result("missing")
except relstore.RelstoreError as error:
    assert "no run 'missing'" in str(error)

assert relstore.solve(votes, object="who", setting="bill", where="who <> 'd'").ids().to_list() == list("abc")
with relstore.open("script.duckdb") as store:
    store.export("votes", "votes.csv")
    store.ingest("votes.csv", name="again", where="object <> 'a'")
    assert store.solve("again", name="filtered", where="object <> 'b'").ids().to_list() == list("cd")
    store.drop("again")
