"""This package computes and draws the results page of a teaching study."""
