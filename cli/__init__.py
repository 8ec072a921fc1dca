"""The `rlx` command."""
