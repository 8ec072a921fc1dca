"""Measurement: the columns of a run's rows, and their history."""
