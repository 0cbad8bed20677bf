"""Section 7 of the poselets paper: a shape prior, aligned to the photo's boundaries, then refined by colour."""
