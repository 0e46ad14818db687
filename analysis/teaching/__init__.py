"""This package judges teachers on simulated learners."""
