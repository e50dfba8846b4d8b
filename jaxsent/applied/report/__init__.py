"""Renders results as text, JSON, CSV, HTML, Markdown, LaTeX and plots. It computes nothing."""
