"""What things look like, as data: textures, and the skins of a course."""
