"""Compares rankings of curricula. Plain: it takes tables, and gives findings and figures."""
