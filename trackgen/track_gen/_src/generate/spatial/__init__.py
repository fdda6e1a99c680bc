"""Roads in three dimensions: open ends, bridges and banking. A level loop runs none of this."""
