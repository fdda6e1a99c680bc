"""What the mouse does in the 3D view: one file for each tool."""
