"""Plain tables. Each format is opened as a grid of text, and shared code turns that into runs."""
