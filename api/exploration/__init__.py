"""What the explorer holds: a model, a run with its pins, and how they are saved."""
