"""This package tests models of the learner on the answers of people who were taught.

Each model gives the probability of every answer at each point of a grid of its own parameters. That
is the costly part, and is done once. `fitting` then moves smoothly between the points.
"""
