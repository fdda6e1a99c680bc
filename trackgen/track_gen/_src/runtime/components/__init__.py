"""The utilities as parts of a course, and the contract that such parts keep."""
