"""The live camera: its knobs, its pictures, and its settings as code."""
