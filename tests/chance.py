"""Tables with no groups in them, and votes with known positions."""

import numpy as np
import polars as pl
from scipy import special


def frame_of(cells: np.ndarray) -> pl.DataFrame:
    rows, columns = np.nonzero(cells)
    return pl.DataFrame({"object": rows, "setting": columns, "value": cells[rows, columns].astype(float)})


def links_of(cells: np.ndarray) -> pl.DataFrame:
    sources, targets = np.nonzero(cells)
    return pl.DataFrame({"source": sources, "target": targets})


def null_ties(random: np.random.Generator, height: int = 60, width: int = 40) -> np.ndarray:
    """Some objects have ten times the ties of others, and so have some settings."""
    rates = np.outer(random.lognormal(0, 0.7, height), random.lognormal(0, 0.7, width))
    return random.random(rates.shape) < np.minimum(0.15 * rates / rates.mean(), 1)


def null_links(random: np.random.Generator, size: int = 60) -> np.ndarray:
    """An undirected network with hubs. Each link is listed once."""
    rates = random.lognormal(0, 0.7, size)
    return np.triu(random.random((size, size)) < 0.1 * np.outer(rates, rates) / rates.mean() ** 2, 1)


def null_votes(random: np.random.Generator, voters: int = 40, motions: int = 60) -> np.ndarray:
    """Lopsided motions, and voters who attend from 30% to all of them."""
    yeas = random.random((voters, motions)) < random.uniform(0.1, 0.9, motions)
    return np.where(yeas, 1, -1) * (random.random(yeas.shape) < random.uniform(0.3, 1, (voters, 1)))


def spatial_votes(
    random: np.random.Generator, ideals: np.ndarray, motions: int, missing: float
) -> np.ndarray:
    """Each motion cuts the line somewhere, and a voter errs more the nearer the cut is."""
    slopes = random.uniform(1, 4, motions) * random.choice([-1, 1], motions)
    chances = special.expit((ideals[:, None] - random.uniform(-1, 1, motions)) * slopes)
    return np.where(random.random(chances.shape) < chances, 1, -1) * (random.random(chances.shape) >= missing)
