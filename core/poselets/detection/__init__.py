"""Detection as a chain of pure functions over arrays: scan, context, cluster, locate, score."""
