"""Reads a lab's own files as they really come. Plain: paths and bytes, and no Django."""
