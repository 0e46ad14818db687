"""A study file: a design with all its material, and nothing of its participants."""
