"""Builds the built-in models and reads other people's."""
