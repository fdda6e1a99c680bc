"""The printed plan, from which a course is laid out with a tape measure."""
