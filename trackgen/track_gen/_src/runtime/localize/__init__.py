"""Places along a centerline, and the speed that it allows."""
