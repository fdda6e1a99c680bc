"""The view alone, as a picture of any size or as a film."""
