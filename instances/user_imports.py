"""The user's own files that their code imports."""

from rlx.solvers.support.user_imports import Imports as Imports
