"""What the benchmarks share: generated inputs, clocks, and a real window to drive."""
