"""Statistics. Plain: arrays and tables, and no Django."""
