"""A generator and its components behind one object."""
