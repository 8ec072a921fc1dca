"""Sensitivity analysis: the exact optimum as a model's parameters vary."""
