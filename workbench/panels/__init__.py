"""The panels, bars and dialogs: one file for each. They draw the model and call it."""
