"""Assess a run: test its ties against chance, and solve it again on resampled ones."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from relstore._util.arrays import Array
from relstore._util.progress import Progress, warn_if_long
from relstore._util.threads import in_threads
from relstore.clusters.method import method_named
from relstore.errors import InputError
from relstore.network.network import Links, Network
from relstore.network.nodes import link_tables, node_network
from relstore.runs.pipeline import solve_run
from relstore.runs.run import Run
from relstore.trust.resampling import resampled_links, resampled_ties
from relstore.trust.significance import ChanceTest
from relstore.trust.stability import Stability
from relstore.trust.verdict import USUAL_DRAWS

FEWEST_DRAWS = 19  # with fewer, p cannot reach 0.05
MOST_DRAWS = 100_000
# Draws × ties that a default may cost: a few minutes on a laptop.
_BUDGET = 100_000_000
_SECONDS_PER_TIE = 2e-6  # of one draw, on one core
# From this many ties a solve keeps all cores busy by itself, and solves side by side would only take memory.
_ONE_AT_A_TIME = 1_000_000


def assessed(run: Run, mode: str, draws: int | None, seed: int, progress: Progress) -> Run:
    """`run` with an assessment of one mode. Each draw has a stream of its own, so the order in which the
    cores finish them changes nothing."""
    run.require_ties()
    if not run.clusterings[mode].count:
        raise InputError(
            f"No entity of mode {mode!r} can be compared with another, so there is nothing to assess."
        )
    tie_tables = [each for each in run.tie_tables() if each.relation.touches(mode)]
    ties = sum(each.matrix.nnz for each in tie_tables if each.matrix is not None)
    draws = draws or int(np.clip(_BUDGET // ties, FEWEST_DRAWS, USUAL_DRAWS))
    warn_if_long(
        f"Assessing on {draws:,} draws", _SECONDS_PER_TIE * ties * draws, "Fewer --draws are quicker."
    )
    first, *streams = np.random.default_rng(seed).spawn(draws + 1)
    progress("Assessing", 0.0)
    test = ChanceTest(tie_tables, first)
    stability = Stability(run.clusterings[mode].labels, run.positions(mode))

    def draw(random: np.random.Generator) -> tuple[Array, tuple[Array, Array]]:
        return test.draw(random), _solved_again(run, mode, random)

    statistics = []
    for statistic, outcome in (in_threads if ties < _ONE_AT_A_TIME else map)(draw, streams):
        statistics.append(statistic)
        stability.add(*outcome)
        progress("Assessing", len(statistics) / draws)
    assessment = stability.assessment(test.significance(statistics))
    return replace(run, assessments={**run.assessments, mode: assessment})


def _solved_again(run: Run, mode: str, random: np.random.Generator) -> tuple[Array, Array]:
    """The labels and positions on one resampled table, with the run's options and number of clusters."""
    clustering = run.clusterings[mode]
    ties, links = _resampled(run, mode, random)
    if not any(relation.matrix.nnz for relation in ties.touching(mode)):
        return np.full(len(clustering.labels), -1), np.zeros(len(clustering.labels))
    seed = int(random.integers(2**31))
    hybrid = {"hops": run.smoothed and run.smoothed.hops} if links else {"hybrid": None}
    options = run.options.replace(method="kmeans", clusters=1, seed=seed, **hybrid)
    modes = run.modes if method_named(clustering.method).joint else (mode,)
    again = solve_run(ties, modes, links, options)
    count = min(clustering.count, len(again.spaces[mode].members))
    again = again.regrouped((mode,), clustering.method, count, seed) if count > 1 else again
    return again.clusterings[mode].labels, again.positions(mode)


def _resampled(run: Run, mode: str, random: np.random.Generator) -> tuple[Network, Links | None]:
    ties = run.require_ties()
    if ties.one_mode:
        tables = {
            name: (resampled_links(matrix, directed, random), directed)
            for name, (matrix, directed) in link_tables(ties).items()
        }
        return node_network(tables, run.modes[0], run.options)[0], None
    links = run.links if run.is_linked(mode) else None
    if links:
        links = replace(links, matrix=resampled_links(links.matrix, links.directed, random))
    return resampled_ties(ties, mode, random), links
