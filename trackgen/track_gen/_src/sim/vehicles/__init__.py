"""Cars and multirotors. Nothing here knows of a sensor."""
