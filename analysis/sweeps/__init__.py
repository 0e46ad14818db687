"""This package runs `analysis.continual` as jobs, on stored examples, and keeps the results."""
