"""Building blocks for kernels. Each function works on one env."""
