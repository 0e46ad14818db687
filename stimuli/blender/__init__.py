"""Turns scenes into images. Only `child` imports bpy, in a process of its own."""
