"""Settings files, presets and command-line options."""
