"""A project's source, which is the data set that it was made from: finding it again, and merging its changes."""
