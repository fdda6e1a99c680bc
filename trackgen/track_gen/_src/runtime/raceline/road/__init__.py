"""Racing lines on roads."""
