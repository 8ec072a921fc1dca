"""Policies and their values from a log of transitions, with no access to the true model."""
