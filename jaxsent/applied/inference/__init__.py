"""Models and parsers as values, their checkpoints, and the path from a text to its scores."""
