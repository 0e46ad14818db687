"""This package reports on studies: it compares rankings of curricula, and teaching conditions."""
