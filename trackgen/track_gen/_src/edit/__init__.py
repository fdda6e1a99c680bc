"""Changing one course by hand: pure functions on the records of `io`."""
