"""Simulated tables with planted groups, heavy-tailed degrees and string ids."""

from collections.abc import Callable

import numpy as np
import polars as pl

GROUPS, NICHES = 20, 200


def _names(prefix: str, count: int, random: np.random.Generator) -> pl.Series:
    return prefix + pl.Series(random.permutation(count)).cast(pl.String)


def labels(objects: int, groups: int, seed: int = 0) -> pl.DataFrame:
    ids = _names("customer-", objects, np.random.default_rng(seed))
    return pl.DataFrame({"id": ids, "label": np.arange(objects) % groups})


def ties(
    rows: int, objects: int, settings: int, groups: int = 8, inside: float = 0.7, seed: int = 0
) -> pl.DataFrame:
    """Exactly `rows` distinct pairs, shuffled. Objects' degrees are log-normal, and settings' follow Zipf's law."""

    def targets(own: np.ndarray, random: np.random.Generator) -> np.ndarray:
        return np.where(random.random(len(own)) < inside, own, random.integers(groups, size=len(own)))

    return _drawn(rows, objects, settings, groups, targets, seed)


def niches(rows: int, objects: int, settings: int, seed: int = 0) -> pl.DataFrame:
    """Like `ties`, in 20 groups of 10 niches: 45% of ties go to the own niche, 30% to the own group, and the
    rest anywhere. `labels(objects, NICHES)` gives the niches, and `labels(objects, GROUPS)` the groups."""

    def targets(own: np.ndarray, random: np.random.Generator) -> np.ndarray:
        chance, anywhere = random.random(len(own)), random.integers(NICHES, size=len(own))
        in_group = anywhere // GROUPS * GROUPS + own % GROUPS
        return np.select([chance < 0.45, chance < 0.75], [own, in_group], anywhere)

    return _drawn(rows, objects, settings, NICHES, targets, seed)


def _drawn(rows: int, objects: int, settings: int, groups: int, targets: Callable, seed: int) -> pl.DataFrame:
    """`targets` picks the group of each tie's setting, given that of its object."""
    random = np.random.default_rng(seed)
    object_ids, setting_ids = _names("customer-", objects, random), _names("product-", settings, random)
    activity = random.lognormal(0, 1, objects)
    popularity = np.cumsum(1 / (np.arange(settings // groups) + 10.0))
    drawn = int(rows * 1.2)
    owners = np.repeat(np.arange(objects), 1 + random.poisson(activity * (drawn - objects) / activity.sum()))
    chosen = targets(owners % groups, random)
    chosen += groups * np.searchsorted(popularity, random.random(len(owners)) * popularity[-1])
    pairs = np.sort(owners * settings + chosen)
    pairs = random.permutation(pairs[np.concatenate([[True], pairs[1:] != pairs[:-1]])])[:rows]
    columns = {
        "object": object_ids.gather(pairs // settings),
        "setting": setting_ids.gather(pairs % settings),
    }
    return pl.DataFrame(columns).with_columns(value=1.0)


def links(count: int, objects: int, groups: int = 8, inside: float = 0.8, seed: int = 0) -> pl.DataFrame:
    """About `count` undirected links among the objects of `ties` with the same seed."""
    ids, random = labels(objects, groups, seed)["id"], np.random.default_rng(seed + 1)
    sources, targets = random.integers(objects // groups * groups, size=(2, count))
    targets = np.where(random.random(count) < inside, targets // groups * groups + sources % groups, targets)
    return pl.DataFrame({"source": ids.gather(sources), "target": ids.gather(targets)})
