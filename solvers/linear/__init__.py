"""Solves (I − γP)x = b and its transpose, for the transition matrix P of any policy.

`chain` is the way in for one policy, and `choice` plans a solver for all policies on one graph.
Sparse `elimination` first removes the states that add few arcs, which is nearly all of a chain or a
tree. The core that remains is solved as `dense` if it is small, by `multifrontal` elimination if it
has a good `dissection`, as bands and grids do, and otherwise by `iterative` methods.

A state's *leak* is its probability of stopping, which is the sum of its row of I − γP.
"""
