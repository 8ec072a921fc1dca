"""Other people's models: files, arrays, graphs and environments."""
