"""Trees of links with joints between them."""
