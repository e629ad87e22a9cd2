"""The models. Their defaults have the sizes that the papers use, and a seed fixes every draw."""

from __future__ import annotations

from dataclasses import dataclass
from numbers import Real

import numpy as np
import polars as pl

from relstore._util.arrays import Array
from relstore._util.memory import require_memory
from relstore.errors import OptionError
from relstore.options.declaration import Whole, flag

_BYTES_PER_CELL = 100  # of memory: its random draws, and its row of ids
_RING_DECAY = 10  # Kovács's: half-way round the ring, a link is e⁵ times less likely


@dataclass(frozen=True, eq=False)
class Simulation:
    """`ties` and `links` go to `relstore.solve`. `truth` has the id, the label, then other hidden facts."""

    ties: pl.DataFrame
    truth: pl.DataFrame
    truth_name: str
    links: pl.DataFrame | None = None

    @property
    def labels(self) -> pl.DataFrame:
        """The id and the label, for `Result.evaluate`."""
        return self.truth.select(self.truth.columns[:2])


def parties(
    *,
    members: int = 20,
    issues: int = 100,
    noise: float = 0.2,
    missing: float = 0.0,
    loyalty: float = 1.0,
    seed: int = 0,
) -> Simulation:
    """Kovács's two parties, opposed on every issue. Yea is 1, nay -1 and no vote 0.

    Args:
        members: Of each party.
        issues: That are put to the vote.
        noise: The chance that a vote is reversed.
        missing: The chance that a vote is missed.
        loyalty: Each member follows the party with a chance of their own, drawn between this and 1.
        seed: The same seed gives the same data.

    >>> parties(members=1, issues=5).labels.rows()
    [('Red 1', 'Red'), ('Blue 1', 'Blue')]
    """
    members, issues = Whole(1).checked("members", members), Whole(2).checked("issues", issues)
    _check_shares(noise=noise, missing=missing, loyalty=loyalty)
    shape = (2 * members, issues)
    random = _generator(seed, cells=shape[0] * issues)
    votes = np.outer(np.repeat([1, -1], members), random.choice([1, -1], issues))
    loyalties = random.uniform(loyalty, 1, shape[0])
    votes[random.random(shape) >= loyalties[:, None]] *= -1
    votes[random.random(shape) < noise] *= -1
    votes[random.random(shape) < missing] = 0
    ids = pl.concat([_numbered("Red", members), _numbered("Blue", members)])
    ties = _cells(np.ones(shape, np.bool_), object=ids, setting=_numbered("Issue", issues))
    truth = pl.DataFrame({"id": ids, "party": np.repeat(["Red", "Blue"], members)})
    if loyalty < 1:
        truth = truth.with_columns(loyalty=loyalties)
    return Simulation(ties.with_columns(value=votes.ravel().astype(np.int8)), truth, "parties")


def ring(*, nodes: int = 100, chance: float = 0.2, seed: int = 0) -> Simulation:
    """Kovács's homophily ring: nodes d places apart link with probability chance · exp(−10 d / nodes).

    Either end may start the link. With one draw per pair, the degrees would be half of the paper's.

    Args:
        nodes: On the ring. Their label is the quarter that they lie in.
        chance: Of starting a link, before it falls with distance.
        seed: The same seed gives the same data.

    >>> ring(nodes=8).labels["quarter"].to_list()
    [1, 1, 2, 2, 3, 3, 4, 4]
    """
    nodes = Whole(4).checked("nodes", nodes)
    _check_shares(chance=chance)
    random = _generator(seed, cells=nodes**2)
    places = np.arange(nodes)
    apart = np.abs(places[:, None] - places)
    shortest_way = np.minimum(apart, nodes - apart)
    started = random.random((nodes, nodes)) < chance * np.exp(-_RING_DECAY * shortest_way / nodes)
    ids = _numbered("Node", nodes)
    truth = pl.DataFrame({"id": ids, "quarter": 4 * places // nodes + 1, "place": places + 1})
    return Simulation(_cells(np.triu(started | started.T, 1), source=ids, target=ids), truth, "places")


def documents(
    *,
    classes: int = 10,
    members: int = 100,
    words: int = 100,
    content_noise: float = 0.6,
    link_noise: float = 0.1,
    seed: int = 0,
) -> Simulation:
    """Witsenburg's linked documents: but for noise, each has its class's words and links to its classmates.

    Args:
        classes: Of documents.
        members: Documents in each class.
        words: That belong to each class.
        content_noise: The largest share of a document's word bits that is flipped, the chapter's p_A.
        link_noise: The same for its link bits, p_G.
        seed: The same seed gives the same data.

    >>> documents(classes=2, members=2, link_noise=0).links.rows()
    [('Document 1', 'Document 2'), ('Document 3', 'Document 4')]
    """
    classes, members = Whole(2).checked("classes", classes), Whole(1).checked("members", members)
    words = Whole(1).checked("words", words)
    _check_shares(content_noise=content_noise, link_noise=link_noise)
    random = _generator(seed, cells=classes**2 * members * (members + words))
    own, of_word = (np.repeat(np.arange(classes), count) for count in (members, words))
    content = _flipped(own[:, None] == of_word, content_noise, random)
    linked = _flipped(own[:, None] == own, link_noise, random)
    ids = _numbered("Document", len(own))
    return Simulation(
        _cells(content, object=ids, setting=_numbered("Word", len(of_word))),
        pl.DataFrame({"id": ids, "class": own + 1}),
        "classes",
        # Links have no direction, so each pair takes the bit of its first document.
        _cells(np.triu(linked, 1), source=ids, target=ids),
    )


def _flipped(bits: Array, most: float, random: np.random.Generator) -> Array:
    """Flips a share of each row, drawn from the chapter's sine-shaped density between 0 and `most`."""
    rows, width = bits.shape
    shares = most * np.arccos(1 - 2 * random.random(rows)) / np.pi  # the inverse of its distribution function
    return bits ^ random.permuted(np.arange(width) < np.rint(shares * width)[:, None], axis=1)


def _cells(present: Array, **ids: pl.Series) -> pl.DataFrame:
    sides = zip(ids.items(), np.nonzero(present), strict=True)
    return pl.DataFrame({name: values.gather(at) for (name, values), at in sides})


def _numbered(word: str, count: int) -> pl.Series:
    """Padded with zeros, so that the ids sort in their true order."""
    return pl.Series([f"{word} {number:0{len(str(count))}}" for number in range(1, count + 1)])


def _generator(seed: int, *, cells: int) -> np.random.Generator:
    require_memory(
        float(_BYTES_PER_CELL * cells), f"A simulation of {cells:,} cells", "Ask for a smaller one."
    )
    return np.random.default_rng(Whole(0).checked("seed", seed))


def _check_shares(**shares: float) -> None:
    for name, share in shares.items():
        if not (isinstance(share, Real) and 0 <= share <= 1):
            raise OptionError(f"{flag(name)} is {share!r}, but must be between 0 and 1.")
