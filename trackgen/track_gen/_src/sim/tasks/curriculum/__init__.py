"""Replaying and varying the courses on which a policy has the most left to learn."""
