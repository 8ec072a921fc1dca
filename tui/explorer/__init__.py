"""The screen on which methods are stepped, tuned and compared."""
