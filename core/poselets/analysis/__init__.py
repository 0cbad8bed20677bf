"""A model held against a data set: what fired, what was missed and why, and poselets drawn by hand."""
