"""A study file is a zip of a design and all its material, without any participant's data."""
