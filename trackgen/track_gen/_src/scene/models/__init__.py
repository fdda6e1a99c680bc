"""Models: meshes with their materials, lights and classes, from files or from arrays."""
