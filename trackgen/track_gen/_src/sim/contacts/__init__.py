"""Speculative contacts: spheres that solids stop, however fast they go."""
