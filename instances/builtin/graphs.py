"""Paths and trees as arrays, numbered as networkx numbers them.

A large tree is tiled from a small one: networkx needs about 450 bytes a node, and its tree
generator takes quadratic time.
"""

import numpy as np

from rlx.solvers.support.arrays import Ints


def path_neighbours(length: int) -> tuple[Ints, Ints]:
    """Each node's predecessor and successor along a path; an end is its own neighbour."""
    # Not from networkx: loading it would take a fifth of the time in which rlx opens on a chain.
    node = np.arange(length)
    return np.maximum(node - 1, 0), np.minimum(node + 1, length - 1)


def tree_children(branching: int, depth: int) -> Ints:
    """Row n lists the children of inner node n in a balanced tree, numbered level by level."""
    import networkx as nx

    def children(levels: int) -> Ints:
        edges = np.array(nx.balanced_tree(branching, levels).edges, dtype=np.intp)
        return edges.reshape(-1, 2)[:, 1].reshape(-1, branching)

    # The crown is the tree's upper half, and a copy of the limb hangs from each of its leaves.
    crown, limb = children(depth - depth // 2), children(depth // 2)
    tips = np.arange(len(crown), crown.size + 1)[:, None, None]
    rows, first = [crown], 0
    for level in range(1, depth // 2 + 1):
        # Node j of a limb, `level` below its tip n, is node n·branching^level + j of the tree.
        parents = limb[first : first + branching ** (level - 1)]
        rows.append((tips * branching**level + parents).reshape(-1, branching))
        first += len(parents)
    return np.concatenate(rows)
