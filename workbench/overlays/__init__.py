"""The runtime utilities' own results, drawn on the courses: one file for each."""
