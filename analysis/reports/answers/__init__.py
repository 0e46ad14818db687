"""This package compares people with a machine answer by answer, for both kinds of report."""
