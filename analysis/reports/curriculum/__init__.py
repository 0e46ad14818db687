"""This package compares rankings of curricula. It takes tables, and uses no Django."""
