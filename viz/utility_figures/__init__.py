"""The figures of ``docs/runtime.md``. Every mark in them is a result of the library."""
