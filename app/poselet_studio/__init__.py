"""The Poselet Studio desktop application."""
