"""Generates shapes and viewpoints from a seed, without Django or Blender."""
