"""Shared utilities: arrays, errors, parameters, progress and caching."""
