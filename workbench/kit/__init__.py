"""What the app's parts are built from: their base classes, and widgets."""
