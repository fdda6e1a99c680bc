"""Sixteen rays at once, in a CPU's vector registers. `casting` is the way in."""
