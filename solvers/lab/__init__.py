"""Learners, exact curves and ceilings of the statistical limits lab.

A ceiling is an upper bound on the chance that any learner names the hidden answer.
A learner sees an instance only through the oracle protocol declared beside it. Arrays have a
leading axis of independent runs.
"""
