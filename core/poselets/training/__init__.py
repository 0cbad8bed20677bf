"""Training: one module for each step of the poselets paper's section 3, and for each later layer."""
