"""What is laid out along a course once for each generation."""
