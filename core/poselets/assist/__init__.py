"""The model helps to label: proposals and pose completion."""
