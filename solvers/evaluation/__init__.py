"""Policy evaluation. Nothing outside this package knows how the linear systems are solved.

`plan` keeps what is worked out once for each set of dynamics. Small models are `dense`. For the
others, `choice` first removes in `rounds` the states whose `elimination` adds few arcs, which is
nearly all of a chain or a tree. The core that remains is dense if it is small, is factorised in
`fronts` if it has a good `dissection`, as grids do, and is otherwise left to `iterative`.
"""

from rlx.solvers.evaluation.evaluation import Evaluation, successor_mean
from rlx.solvers.evaluation.system import Warm

__all__ = ["Evaluation", "Warm", "successor_mean"]
