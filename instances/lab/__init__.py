"""The hard instances of the statistical limits lab, with their certificates and oracles.

A certificate checks numerically that an instance meets a theorem's assumptions. An oracle is a
learner's only access to an instance. It serves many independent runs at once, and keeps the hidden
answer in private attributes.
"""
