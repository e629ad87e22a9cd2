"""Simulated tables with planted groups, heavy-tailed degrees and string ids."""

import numpy as np
import polars as pl


def _names(prefix: str, count: int, random: np.random.Generator) -> pl.Series:
    return prefix + pl.Series(random.permutation(count)).cast(pl.String)


def labels(objects: int, groups: int, seed: int = 0) -> pl.DataFrame:
    ids = _names("customer-", objects, np.random.default_rng(seed))
    return pl.DataFrame({"id": ids, "label": np.arange(objects) % groups})


def ties(
    rows: int, objects: int, settings: int, groups: int = 8, inside: float = 0.7, seed: int = 0
) -> pl.DataFrame:
    """Exactly `rows` distinct pairs, shuffled. Objects' degrees are log-normal, and settings' follow Zipf's law."""
    random = np.random.default_rng(seed)
    object_ids, setting_ids = _names("customer-", objects, random), _names("product-", settings, random)
    activity = random.lognormal(0, 1, objects)
    popularity = np.cumsum(1 / (np.arange(settings // groups) + 10.0))
    drawn = int(rows * 1.2)
    owners = np.repeat(np.arange(objects), 1 + random.poisson(activity * (drawn - objects) / activity.sum()))
    chosen = np.where(
        random.random(len(owners)) < inside, owners % groups, random.integers(groups, size=len(owners))
    )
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
