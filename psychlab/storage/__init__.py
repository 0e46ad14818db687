"""This package finds out what takes a site's space, and frees the files that nothing needs."""
