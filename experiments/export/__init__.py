"""Exports a study's data as a Psych-DS dataset."""
