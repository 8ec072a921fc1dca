"""Analyses of one given policy: its totals, its losses, and its episodes."""
