"""Reports on rankings: from stored studies and simulations to a folder of files."""
