"""What vehicles look like, and how their wheels and propellers turn."""
