"""A run in a few lines."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from relstore._util.messages import a_few, counted, printable
from relstore.clusters.quality import doubt
from relstore.errors import TiesNotKeptError
from relstore.neighbors.search import RECALL
from relstore.network.build import Inputs
from relstore.options.solve import Options
from relstore.results.frames import reasons
from relstore.runs.run import Run
from relstore.similarity.measures.linked import link_agreement

_FEW_CAMPS = 3  # a limit of this rank or less
_NAMES = {"pearson": "Pearson correlation", "jaccard": "Jaccard similarity", "lsa": "LSA similarity"}


def measure_name(options: Options) -> str:
    name = _NAMES.get(options.measure, f"{options.measure} similarity")
    return f"{name} with links ({options.hybrid})" if options.hybrid else name


def summarize(inputs: Inputs, run: Run, name: str, stale: bool) -> list[str]:
    sizes = ", ".join(counted(len(ids), mode) for mode, ids in inputs.ids.items())
    ties = sum(int(relation.margin(relation.row_mode).ties.sum()) for relation in run.network.relations)
    tied = counted(ties // (3 - len(run.modes)), "link") if run.network.one_mode else counted(ties, "tie")
    lines = [f"Run {name!r}: {sizes}, {tied}.", *_solving(run), *inputs.notes, *_links(run)]
    for mode in run.modes:
        lines += groups(run, mode)
    for mode in run.modes:
        lines += _undefined(inputs, run, mode)
    lines += _cautions(run)
    if stale:
        lines.append("Stale: a table has changed since this run was solved.")
    return [printable(line) for line in lines]


def _solving(run: Run) -> Iterator[str]:
    fit, options = run.fit, run.options
    name = measure_name(options)
    name = (
        name[0].upper()
        + name[1:]
        + ("" if options.weighting == "none" else f", {options.weighting} weighting")
    )
    if options.is_limit:
        rounds = counted(fit.rounds or 0, "round")
        if fit.converged:
            yield f"{name}: the limit, reached in {rounds}, with rank {fit.rank}."
        elif fit.error is None:
            yield f"{name}: not converged. The limit needs more than {fit.rank} dimensions. Try --rounds 2."
        else:
            yield (
                f"{name}: not converged after {rounds}, with rank {fit.rank}. Similarities may be off by "
                f"{fit.error:.2g} or more. Allow more with --max-rounds, or ask for a fixed --rounds."
            )
    elif options.rounds:
        cut = f"in {fit.rank} dimensions, up to about {fit.error:.2g} from the exact round"
        yield f"{name}: round {options.rounds}, {f'exact, with rank {fit.rank}' if fit.exact else cut}."
    else:
        yield f"{name}, in {counted(fit.rank, 'dimension')}." if fit.rank else f"{name}."


def _links(run: Run) -> Iterator[str]:
    if not run.links:
        return
    matrix, mode = run.links.matrix, run.links.mode
    linked = np.diff(matrix.indptr) > 0
    linked[matrix.indices] = True
    count = counted(matrix.nnz if run.links.directed else matrix.nnz // 2, "link")
    yield f"Links: {count}, covering {linked.sum():,} of {counted(len(linked), mode)} ({linked.mean():.0%})."
    if agreement := link_agreement(run.contents[mode], run.links):
        verdict = (
            ""
            if agreement[0] > agreement[1] + 0.1 * abs(agreement[1])
            else " These links are unlikely to help."
        )
        means = f"{agreement[0]:.3f} for linked pairs, {agreement[1]:.3f} for random pairs"
        yield f"Mean content similarity: {means}.{verdict}"
    if run.smoothed:
        chosen = "" if run.options.hops is not None else ", chosen from the data"
        yield f"Smoothed over {counted(run.smoothed.hops, 'hop')}{chosen}."


def groups(run: Run, mode: str) -> Iterator[str]:
    clustering, quality = run.clusterings[mode], run.quality(mode)
    if not clustering.count:
        return
    sizes = ", ".join(f"{size:,}" for size in quality.sizes[:8]) + (", …" if clustering.count > 8 else "")
    fit = f", silhouette {quality.silhouette:.2f}" if quality.silhouette is not None else ""
    yield f"Mode {mode}: {counted(clustering.count, 'cluster')} ({sizes}) by {clustering.method}{fit}."
    if clustering.asked and clustering.count < clustering.asked:
        yield f"Mode {mode} has only {clustering.count} distinct groups, not the {clustering.asked} asked for."
    try:
        why = doubt(quality, run.network, mode, clustering.labels, run.is_linked(mode), run.options.is_limit)
    except TiesNotKeptError:
        yield f"The run keeps no ties, so these new clusters of mode {mode} were not checked against noise."
        return
    if why:
        yield why


def _undefined(inputs: Inputs, run: Run, mode: str) -> Iterator[str]:
    if run.spaces[mode].defined.all():
        return
    why = reasons(run, mode)
    for reason in why.drop_nulls().unique(maintain_order=True):
        ids = inputs.ids[mode].text.filter(why == reason)
        examples = a_few(ids.head(3).to_list(), 3, len(ids))
        yield f"Undefined for {counted(len(ids), mode)} ({reason}): {examples}."


def _cautions(run: Run) -> Iterator[str]:
    first = run.modes[0]
    if (parts := run.spaces[first].parts) is not None:
        count = len(np.unique(parts[run.spaces[first].defined]))
        yield f"The ties fall into {count:,} disconnected parts. Similarities across parts are at most 0."
    if run.options.is_limit and run.fit.converged and not run.fit.exact:
        yield "With this many parts the limit is not unique, and values across parts depend on --seed."
    for mode, neighbors in run.known_neighbors.items():
        if neighbors.recall < 1:
            verdict = "" if neighbors.recall >= RECALL else f", short of the usual {RECALL}"
            yield f"Neighbours of mode {mode} come from an index, with recall {neighbors.recall:.3f}{verdict}."
    collapsed = (run.fit.rank or 0) <= _FEW_CAMPS or (run.quality(first).silhouette or 0) > 0.7
    if run.options.is_limit and collapsed and run.spaces[first].defined.any():
        yield "The limit has collapsed to a few camps. For finer neighbours, solve with --rounds 2."
