"""Code that the benchmarks share. The parity run uses it too."""
