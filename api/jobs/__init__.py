"""Grids of parameter values, and the workers that sweeps, comparisons and `vary` share."""
