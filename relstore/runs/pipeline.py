"""The steps of a solve: choose the options, fit the measure, smooth over any links, and group."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

from relstore._util.arrays import Array
from relstore._util.progress import Progress, silent
from relstore.clusters.method import Shape, method_named
from relstore.errors import OptionError
from relstore.network.network import Links, Network
from relstore.network.outline import Outline
from relstore.options.solve import Options
from relstore.runs.choosing import choose, widened
from relstore.runs.run import Run, check_method
from relstore.similarity.measures.linked import smooth_content
from relstore.similarity.measures.measure import measure_for
from relstore.similarity.solver.shards import ShardsFactory, ThreadedShards


def solve_run(
    ties: Network,
    modes: tuple[str, ...],
    links: Links | None,
    options: Options,
    progress: Progress = silent,
    earlier: Mapping[str, Array] | None = None,
) -> Run:
    """A run on ties that are in memory. Its options are explicit, whatever was left to be chosen.

    `earlier` has, by mode, these entities' labels in a run to follow, for clustering to start from.
    """
    chosen = choose(ties, options)
    if chosen.absent == "zero":
        ties = ties.without_zeros()
    return solve_outline(
        ties.weighted(chosen), ThreadedShards, ties, modes, links, options, chosen, progress, earlier
    )


def solve_outline(
    outline: Outline,
    shards: ShardsFactory,
    ties: Network | None,
    modes: tuple[str, ...],
    links: Links | None,
    asked: Options,
    options: Options,
    progress: Progress,
    earlier: Mapping[str, Array] | None = None,
) -> Run:
    """A run on weighted values, wherever their `shards` are. `options` were chosen for what was `asked`."""
    check_method(options.method, options, outline, modes, links)
    if options.hybrid == "smooth" and not measure_for(options).has_vectors:
        raise OptionError(
            f"--hybrid smooth averages vectors, and --measure {options.measure} has none. "
            "Use --rounds 2 or --measure lsa, or --hybrid combined."
        )
    measure_for(options).check(list(outline.sizes.values()))
    fit = measure_for(options).fit(outline, shards, progress)
    if modes[0] in fit.vectors and (wider := widened(asked, options, fit.vectors[modes[0]])) != options:
        del fit  # or both would be in memory at once
        options, fit = wider, measure_for(wider).fit(outline, shards, progress)
    run = Run(options, ties, outline, modes, fit, links)
    if links and options.hybrid == "smooth":
        progress("Smoothing over links", None)
        run = replace(run, smoothed=smooth_content(run.contents[links.mode], links, options))
    progress("Clustering", None)
    return run.regrouped(modes, options.method, options.clusters, options.seed, earlier)


def check_sizes(sizes: Sequence[int], options: Options) -> None:
    """Refuse what cannot serve one relation of this shape, whose ties are yet to be read."""
    measure = measure_for(options)
    measure.check(sizes)
    method_named(options.method).check(Shape(max(sizes), measure.has_vectors, False, 1))
