"""The numerical core. It imports only NumPy and the standard library."""
