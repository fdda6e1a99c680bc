"""Solid 3D scenes: signed distances, rays and moving spheres."""
