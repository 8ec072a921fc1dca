"""The statistical limits lab: one module for each experiment, listed in `registry`."""
