"""Tracks what participants are owed, and pays it once a researcher confirms."""
