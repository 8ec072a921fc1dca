"""Runs the Python that a user names as `file.py:name`."""

from rlx.solvers.support.user_code import FileFunction as FileFunction
from rlx.solvers.support.user_code import load_object as load_object
