"""The solids of a course: its road, walls, cones, frames and ground."""
