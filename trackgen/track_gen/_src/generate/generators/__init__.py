"""The built-in shapes. Each file holds one generator: its knobs, kernels and stages."""
