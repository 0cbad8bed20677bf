"""The headless engine of Poselet Studio: labels, training, detection and evaluation."""
