"""The screens of the statistical limits lab."""
