"""Sweeps and comparisons: many runs of methods on models, with their summaries and charts."""
