"""These statistics take arrays and tables, and use no Django."""
