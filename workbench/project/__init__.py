"""Project files and the autosave: all that the user has made, kept on disk."""
