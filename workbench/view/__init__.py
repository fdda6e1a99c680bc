"""What is drawn in the 3D view: one file for each thing."""
