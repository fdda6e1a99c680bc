"""A scene as kernels see and search it."""
