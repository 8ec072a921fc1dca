"""The primal-dual methods."""
