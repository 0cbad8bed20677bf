"""The model helps to label: proposals, pose completion and label checks."""
