"""A run in a few lines, for the terminal and the report: what was found, what calls for care, and the method.

Only `cautions` and a verdict against the groups may read as a warning. A right result has neither.
"""

from __future__ import annotations

import html
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from relstore._util.arrays import Array
from relstore._util.messages import a_few, counted, in_words, plural, printable
from relstore.neighbors.recall import RECALL
from relstore.options.solve import Options
from relstore.results.frames import reasons
from relstore.results.nouns import noun_of
from relstore.results.repeating import repeating_line
from relstore.runs.run import Run
from relstore.similarity.measures.linked import link_agreement
from relstore.trust.verdict import quick_verdict, verdict

if TYPE_CHECKING:
    from relstore.results.result import Result

_LISTED_SIZES = 6  # more than these are given as a range, which is quicker to read
_USEFUL_LINKS = 0.1  # the share by which linked pairs must be more alike than random ones
_FAINT_SILHOUETTE = 0.02  # k-means reaches this even among points that are all equally far apart
_NAMES = {
    "pearson": "Pearson correlation",
    "jaccard": "Jaccard similarity",
    "lsa": "LSA similarity",
    "ca": "correspondence analysis",
}


class Alert(str):
    """A line that says that the numbers may be wrong. It is shown even to those who asked for quiet."""


def measure_name(options: Options) -> str:
    name = _NAMES.get(options.measure, f"{options.measure} similarity")
    return f"{name} with links ({options.hybrid})" if options.hybrid else name


def summarize(result: Result) -> list[str]:
    found = [line for mode in result.modes for line in findings(result, mode)]
    lines = [*found, *cautions(result), *data_lines(result), *method_lines(result)]
    if result.options.rounds:
        lines.append(repeating_line(result.inputs, result.options, *_naming_flags(result)))
    return [type(line)(printable(line)) for line in lines]


def _naming_flags(result: Result) -> list[str]:
    """Without them, a repeat would replace the run `default`, or lose the numbers that were carried over."""
    follows = result.run.clusterings[result.modes[0]].moved is not None
    name = [] if result.series or result.name == "default" else ["--name", result.name]
    return ["--follow", result.name, *name] if follows else name


def findings(result: Result, mode: str) -> Iterator[str]:
    yield headline(result, mode) + _sizes_in_words(result.run, mode) + "."
    yield from verdicts(result, mode)


def headline(result: Result, mode: str) -> str:
    """As in "101 senators fall into 2 groups"."""
    sizes, noun = _sizes_of(result.run, mode), noun_of(result.inputs, mode)
    if not len(sizes):
        return f"No {noun} can be compared with another"
    members, ending = int(sizes.sum()), "s" if sizes.sum() == 1 else ""
    verb = f"form{ending}" if len(sizes) == 1 else "fall into"
    return f"{counted(members, noun)} {verb} {counted(len(sizes), 'group')}"


def _sizes_of(run: Run, mode: str) -> Array:
    labels = run.clusterings[mode].labels
    return np.bincount(labels[labels >= 0])


def _sizes_in_words(run: Run, mode: str) -> str:
    sizes = sorted(_sizes_of(run, mode), reverse=True)
    if len(sizes) < 2:
        return ""
    if sizes[0] == sizes[-1]:
        return f" of {sizes[0]:,} each"
    if len(sizes) > _LISTED_SIZES:
        return f", of {sizes[-1]:,} to {sizes[0]:,} members"
    return ", of " + in_words([f"{size:,}" for size in sizes])


def verdicts(result: Result, mode: str) -> Iterator[str]:
    """How far to trust one mode's groups. The report shows these lines under its headline."""
    run, noun = result.run, noun_of(result.inputs, mode)
    clustering = run.clusterings[mode]
    if not clustering.count:
        return
    if clustering.asked and clustering.count < clustering.asked:
        yield f"The {plural(noun)} have only {clustering.count} distinct groups, not the {clustering.asked} asked for."
    if mode in run.assessments:
        yield from verdict(noun, run.assessments[mode], clustering.numbers)
    elif (like_noise := run.description(mode).like_noise) is not None:
        yield quick_verdict(noun, like_noise)
    elif clustering.count > 1 and not (run.ties or run.description(mode).traits):
        yield f"The run keeps no ties, so these new groups of {plural(noun)} were not checked against noise."
    elif clustering.count > 1 and np.nanmean(run.quality(mode).entity_silhouettes) < _FAINT_SILHOUETTE:
        # Chance could not be tried, as where each setting has one tie.
        yield (
            f"No clear groups of {plural(noun)}: they are about as near to other groups as to their own. "
            "These clusters may be an arbitrary cut."
        )


def cautions(result: Result) -> Iterator[str]:
    """What the reader has to act on."""
    run, fit = result.run, result.run.fit
    if result.stale:
        yield "Stale: a table has changed since this run was solved."
    if run.options.is_limit and not fit.converged:
        if fit.error is None:
            why = f"The limit needs more than {fit.rank} dimensions. Try --rounds 2."
        else:
            why = (
                f"After {counted(fit.rounds or 0, 'round')} they may be off by {fit.error:.2g} or more. "
                "Allow more with --max-rounds, or ask for a fixed --rounds."
            )
        yield Alert(f"The similarities have not converged. {why}")
    elif run.options.is_limit and not fit.exact:
        yield "With this many disconnected parts the limit is not unique, and values across parts depend on --seed."
    for mode, neighbors in run.known_neighbors.items():
        if neighbors.recall < RECALL:
            yield f"The index found only {neighbors.recall:.1%} of the {plural(mode)}' exact neighbours."


def data_lines(result: Result) -> Iterator[str]:
    """What was read, and what of it could not be compared."""
    run, inputs = result.run, result.inputs
    sizes = ", ".join(counted(len(ids), mode) for mode, ids in inputs.ids.items())
    yield f"Run {result.name!r}: {sizes}, {ties_counted(run)}."
    yield from inputs.notes
    for mode in run.modes:
        yield from _undefined(result, mode)
    space = run.spaces[run.modes[0]]
    if space.parts is not None:
        count = len(np.unique(space.parts[space.defined]))
        yield f"The ties fall into {count:,} disconnected parts. Similarities across parts are at most 0."


def ties_counted(run: Run) -> str:
    cells = sum(int(relation.margin(relation.row_mode).ties.sum()) for relation in run.outline.relations)
    if not run.outline.one_mode:
        return counted(cells, "tie")
    undirected = len(run.modes) == 1  # then each link fills two cells
    return counted(cells // 2 if undirected else cells, "link")


def _undefined(result: Result, mode: str) -> Iterator[str]:
    if result.run.spaces[mode].defined.all():
        return
    why = reasons(result.run, mode)
    for reason in why.drop_nulls().unique(maintain_order=True):
        ids = result.ids_of(mode).text.filter(why == reason)
        examples = a_few(ids.head(3).to_list(), 3, len(ids))
        yield f"In no group: {counted(len(ids), mode)} ({reason}): {examples}."


def method_lines(result: Result) -> Iterator[str]:
    """How it was worked out."""
    run = result.run
    methods = in_words(list(dict.fromkeys(clustering.method for clustering in run.clusterings.values())))
    yield f"Method: {_similarity(run)}; groups by {methods}."
    yield from _links(run)
    for mode, neighbors in run.known_neighbors.items():
        if RECALL <= neighbors.recall < 1:
            found = f"which finds {neighbors.recall:.1%} of the exact ones"
            yield f"Neighbours of {plural(mode)} come from an index, {found}."
    if run.options.is_limit and run.fit.converged:
        yield "The limit shows the main camps. To see who is closest within a camp, leave out --measure."


def _similarity(run: Run) -> str:
    fit, options = run.fit, run.options
    parts = [measure_name(options)]
    if options.weighting != "none":
        parts.append(f"{options.weighting} weighting")
    if options.is_limit:
        rounds = counted(fit.rounds or 0, "round")
        parts.append(f"the limit, reached in {rounds}" if fit.converged else f"stopped after {rounds}")
    elif options.rounds:
        parts.append(f"round {options.rounds}" + ("" if fit.exact else f" in {fit.rank} dimensions"))
    elif fit.rank:
        parts.append(f"in {counted(fit.rank, 'dimension')}")
    return ", ".join(parts)


def _links(run: Run) -> Iterator[str]:
    if not run.links:
        return
    matrix, mode = run.links.matrix, run.links.mode
    linked = np.diff(matrix.indptr) > 0
    linked[matrix.indices] = True
    count = counted(matrix.nnz if run.links.directed else matrix.nnz // 2, "link")
    yield f"Links: {count}, covering {linked.sum():,} of {counted(len(linked), mode)} ({linked.mean():.0%})."
    if agreement := link_agreement(run.contents[mode], run.links):
        of_linked, of_random = agreement
        useful = of_linked > of_random + _USEFUL_LINKS * abs(of_random)
        means = f"{of_linked:.3f} for linked pairs, {of_random:.3f} for random pairs"
        yield f"Mean content similarity: {means}." + ("" if useful else " These links are unlikely to help.")
    if run.smoothed:
        chosen = "" if run.options.hops is not None else ", chosen from the data"
        yield f"Smoothed over {counted(run.smoothed.hops, 'hop')}{chosen}."


def as_html(lines: list[str]) -> str:
    return "<ul>" + "".join(f"<li>{html.escape(line)}</li>" for line in lines) + "</ul>"
