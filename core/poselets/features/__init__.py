"""Gradient features, their pyramid over scale, and the scan of a filter bank across it."""
