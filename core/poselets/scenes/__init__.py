"""Scene models: the most likely scene, given the raw output of detectors for an object and its parts."""
