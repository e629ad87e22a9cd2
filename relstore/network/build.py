"""From checked tables to the matrices of one solve."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np
from scipy import sparse

from relstore._util.arrays import Array
from relstore._util.messages import a_few, counted, did_you_mean
from relstore.errors import InputError, NothingToCompareError, OptionError
from relstore.ingest.tidy import Layout, Table, merge_over_time
from relstore.network.network import Links, Network
from relstore.network.nodes import node_network
from relstore.network.numbering import Ids, number_ids
from relstore.network.pruning import well_tied
from relstore.network.relation import Relation
from relstore.options.solve import Options


@dataclass(frozen=True)
class Inputs:
    network: Network | None  # the values as given; None where they stayed on Dask workers
    ids: dict[str, Ids]  # of the modes that results show. Objects with links but no ties come last
    links: Links | None = None
    layouts: dict[str, Layout] = field(default_factory=dict)  # by relation
    tables: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    # The solve's own options on how to read the tables, as it was given them.
    column_flags: tuple[str, ...] = ()


def build_inputs(tables: Mapping[str, Table], links: tuple[str, Table] | None, options: Options) -> Inputs:
    """Number the ids of `tables`, which are by name, and of a hybrid's named `links`, and build their matrices."""
    _check_kinds(tables, links, options)
    tables = {name: merge_over_time(table) for name, table in tables.items()}
    links = (links[0], merge_over_time(links[1])) if links else None
    are_links = all(table.kind == "links" for table in tables.values())
    network, ids = _nodes(tables, options) if are_links else _relations(tables, options)
    read = [*tables.items(), *([links] if links else [])]
    notes = [f"In {name!r}: {note}" if len(read) > 1 else note for name, t in read for note in t.notes[1:]]
    if options.min_ties:
        network, kept = well_tied(network, options.min_ties)
        gone = [counted(len(ids[mode]) - len(kept[mode]), mode) for mode in ids]
        notes.append(f"--min-ties {options.min_ties} left out {' and '.join(gone)}.")
        ids = {mode: ids[mode].take(kept[mode]) for mode in ids}
    for relation in network.relations:
        if not relation.matrix.data.any():
            raise nothing_to_compare(relation.name)
    inputs = Inputs(network, ids, None, {n: t.layout for n, t in tables.items()}, tuple(tables), tuple(notes))
    return _with_links(inputs, *links, filtered=bool(options.where or options.min_ties)) if links else inputs


def nothing_to_compare(name: str) -> InputError:
    return NothingToCompareError(f"Every value in {name!r} is 0 or absent, so there is nothing to compare.")


def _check_kinds(tables: Mapping[str, Table], links: tuple[str, Table] | None, options: Options) -> None:
    for name, table in tables.items():
        if table.kind == "attributes":
            raise OptionError(f"{name!r} holds attributes, not ties. Name a relation or a link table.")
        if table.kind == "links" and (links or any(other.kind == "relation" for other in tables.values())):
            raise OptionError(
                f"{name!r} is a link table. Solve it alone or with other link tables, "
                f"or add it to a relation with --links {name}."
            )
    if options.roles and not any(table.kind == "links" and table.directed for table in tables.values()):
        raise OptionError(
            "--roles needs a directed network. Ingest the links with --directed, or leave it out."
        )
    if links and links[1].kind != "links":
        raise OptionError(f"--links needs a link table, and {links[0]!r} is not one. Ingest it with --links.")
    for name in set(options.weights or ()) - set(tables):
        raise OptionError(
            f"There is a weight for {name!r}, which is not being solved.{did_you_mean(name, tables)}"
        )


def _relations(tables: Mapping[str, Table], options: Options) -> tuple[Network, dict[str, Ids]]:
    # Settings that were never given a name are not the same settings just because they share the default.
    unnamed = Counter(table.modes[1] for table in tables.values())["setting"] > 1
    modes = {
        name: (
            table.modes[0],
            f"{name}_setting" if unnamed and table.modes[1] == "setting" else table.modes[1],
        )
        for name, table in tables.items()
    }
    uses: dict[str, list[tuple[str, int]]] = {}
    for name, pair in modes.items():
        for side, mode in enumerate(pair):
            uses.setdefault(mode, []).append((name, side))
    _check_joined(modes)
    ids: dict[str, Ids] = {}
    codes: dict[tuple[str, int], Array] = {}
    for mode, used in uses.items():
        found, numbers = number_ids([tables[name].frame.to_series(side) for name, side in used])
        ids[mode] = found.as_they_came([tables[name].typed_ids.get(side) for name, side in used])
        codes.update(zip(used, numbers, strict=True))
    relations = []
    for name, (rows, columns) in modes.items():
        shape = len(ids[rows]), len(ids[columns])
        values = tables[name].frame["value"].to_numpy()
        given = slice(len(values) - tables[name].placeholders)
        cells = codes[name, 0][given], codes[name, 1][given], values[given]
        matrix = tie_matrix(
            name, *cells, shape, keep_zeros=options.measure == "auto" or options.absent == "unknown"
        )
        relations.append(Relation(name, rows, columns, matrix, float((options.weights or {}).get(name, 1))))
    return Network(tuple(relations)), ids


def _check_joined(modes: Mapping[str, tuple[str, str]]) -> None:
    first = next(iter(modes))
    reached = set(modes[first])
    for _ in modes:
        reached.update(*(pair for pair in modes.values() if reached & set(pair)))
    for name, pair in modes.items():
        if not reached & set(pair):
            raise OptionError(
                f"{name!r} (modes {', '.join(pair)}) shares no mode with {first!r} (modes {', '.join(modes[first])}). "
                "Give the same entities the same name with --modes, or solve the tables apart."
            )


def _nodes(tables: Mapping[str, Table], options: Options) -> tuple[Network, dict[str, Ids]]:
    named = {table.modes[0] for table in tables.values()} - {"object"}
    if len(named) > 1:
        raise OptionError(
            f"These link tables join different kinds of entity ({a_few(sorted(named))}). Solve them apart, "
            "or ingest them with the same --mode."
        )
    ids, ends = number_ids([column for table in tables.values() for column in table.id_columns()])
    ids = ids.as_they_came([typed for table in tables.values() for typed in table.typed_ids.values()])
    links = {
        name: (_link_matrix(name, table, sources, targets, len(ids)), table.directed)
        for (name, table), sources, targets in zip(tables.items(), ends[::2], ends[1::2], strict=True)
    }
    network, shown = node_network(links, next(iter(named), "object"), options)
    return network, dict.fromkeys(shown, ids)


def _with_links(inputs: Inputs, name: str, table: Table, *, filtered: bool) -> Inputs:
    mode = table.modes[0] if table.modes[0] in inputs.ids else next(iter(inputs.ids))
    if table.modes[0] not in (mode, "object"):
        raise OptionError(
            f"{name!r} links the mode {table.modes[0]!r}, but the modes here are {a_few([*inputs.ids])}."
        )
    if (table.frame["weight"] < 0).any():
        raise InputError(
            f"{name!r} has negative weights, and a mean over links needs none below 0. Filter them out."
        )
    known = inputs.ids[mode]
    linked, (sources, targets) = number_ids(table.frame.get_columns()[:2])
    rows = known.rows(linked.text)
    extra = np.flatnonzero(rows < 0)
    if 0 < len(extra) == len(linked):  # a period may have no links at all
        raise InputError(
            f"No id in {name!r} ({a_few(linked.text.head(3).to_list())}) is an id of mode {mode!r} "
            f"({a_few(known.text.head(3).to_list())}). The links must join the same ids as the relation has."
        )
    rows[extra] = len(known) + np.arange(len(extra))
    ids = known.followed_by(linked.take(extra))
    matrix = _link_matrix(name, table, rows[sources], rows[targets], len(ids))
    notes = inputs.notes
    if len(extra) and filtered:  # the links must not bring back what the user left out
        ids, matrix = known, matrix[: len(known), : len(known)]
        notes += (
            f"Left out the links of {counted(len(extra), 'id')} in {name!r} that the filters did not keep.",
        )
    elif len(extra):
        examples = a_few(linked.text.gather(extra[:5]).to_list(), total=len(extra))
        notes += (
            f"{counted(len(extra), 'id')} in {name!r} had no ties, and stayed in with no content: {examples}.",
        )
    links = Links(mode, matrix, table.directed)
    return replace(
        inputs, ids={**inputs.ids, mode: ids}, links=links, tables=(*inputs.tables, name), notes=notes
    )


def _link_matrix(name: str, table: Table, sources: Array, targets: Array, size: int) -> sparse.csr_array:
    weights = table.frame["weight"].to_numpy() * (sources != targets)
    matrix = tie_matrix(name, sources, targets, weights, (size, size))
    return matrix if table.directed else matrix + matrix.T


def tie_matrix(
    name: str, rows: Array, columns: Array, values: Array, shape: tuple[int, int], *, keep_zeros: bool = False
) -> sparse.csr_array:
    """The matrix with `values` at (`rows`, `columns`). An error calls the table `name`.

    >>> tie_matrix("t", np.array([0, 1]), np.array([1, 0]), np.array([2.0, 0.0]), (2, 2)).nnz
    1
    """
    matrix = sparse.coo_array((values, (rows, columns)), shape=shape).tocsr()
    # Stored tables are ordinary tables, which SQL may have changed since they were checked.
    if matrix.nnz != len(values) or not np.isfinite(matrix.data).all():
        raise InputError(
            f"{name!r} holds a repeated pair, or a value that is not a finite number. "
            "Correct it, or ingest it again with --replace."
        )
    if not keep_zeros:
        matrix.eliminate_zeros()
    return matrix
