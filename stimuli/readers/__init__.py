"""These modules read a lab's images, meshes and tables. They do not import Django."""
