"""Turns scenes into images. Only `scene` imports bpy, in a process of its own."""
