"""This package reports on a teaching experiment, from a study or from any lab's table of trials."""
