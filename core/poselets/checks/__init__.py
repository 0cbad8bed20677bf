"""Finding mistakes in labels, and the photos that are most worth labelling."""
