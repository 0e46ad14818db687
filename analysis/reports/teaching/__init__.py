"""The results page of a teaching study."""
