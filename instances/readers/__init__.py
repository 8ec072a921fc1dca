"""Reads models from files, tables, arrays, graphs and environments."""
