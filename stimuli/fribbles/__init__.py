"""Seeded shapes and viewpoints, as data. No Django and no Blender."""
