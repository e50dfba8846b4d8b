"""Measures the models that ship, beside VADER and DistilBERT."""
