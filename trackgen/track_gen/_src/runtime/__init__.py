"""Questions about a course, and the training loop that asks them."""
