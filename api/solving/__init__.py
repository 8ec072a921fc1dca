"""Exact answers about a model: its optimum, its frontier, and the evaluation of any policy."""
