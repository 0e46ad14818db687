"""Renders scenes as images. Only `scene` imports bpy, in a process of its own."""
