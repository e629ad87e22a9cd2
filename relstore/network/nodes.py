"""Link tables as a network of one mode.

The solver compares rows by their columns, so each link table becomes a relation from the nodes to a mode
of its own: the same nodes, as the far ends of those links. Results do not show that mode, except for a
directed network, where the columns' similarity is that of who points to a node.
"""

from __future__ import annotations

from collections.abc import Mapping

from scipy import sparse

from relstore.network.network import Network
from relstore.network.relation import Relation
from relstore.options.solve import Options

REVERSED = " reversed"  # ends the name of the relation that holds a table's links the other way round


def node_network(
    links: Mapping[str, tuple[sparse.csr_array, bool]], mode: str, options: Options
) -> tuple[Network, list[str]]:
    """The network, and the modes that results show. `links` has each table's matrix, and whether it is directed.

    With `--roles` or several tables, a directed table counts twice: for whom a node points to, and for who
    points to it.
    """
    (first, (matrix, directed)), *others = links.items()
    if not others and not (directed and options.roles):
        modes = ["source", "target"] if directed else [mode, f"linked {mode}"]
        return Network((Relation(first, modes[0], modes[1], matrix),), one_mode=True), modes[: 1 + directed]
    relations = []
    for table, (matrix, directed) in links.items():
        ways = {table: matrix, table + REVERSED: matrix.T.tocsr()} if directed else {table: matrix}
        weight = (options.weights or {}).get(table, 1.0) / len(ways)
        relations += [Relation(name, mode, f"linked in {name}", rows, weight) for name, rows in ways.items()]
    return Network(tuple(relations), one_mode=True), [mode]


def link_tables(network: Network) -> dict[str, tuple[sparse.csr_array, bool]]:
    """The `links` that `node_network` made this network from."""
    matrices = {relation.name: relation.matrix for relation in network.relations}
    if network.modes == ["source", "target"]:
        return {name: (matrix, True) for name, matrix in matrices.items()}
    reverses = {name + REVERSED for name in matrices}
    return {
        name: (matrix, name + REVERSED in matrices)
        for name, matrix in matrices.items()
        if name not in reverses
    }
