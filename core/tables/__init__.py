"""Reads the tables that users bring, and writes cells that are safe in a spreadsheet."""
