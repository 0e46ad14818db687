"""Runs `analysis.continual` as jobs, on stored examples, and keeps the results."""
