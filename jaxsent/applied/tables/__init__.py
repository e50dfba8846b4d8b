"""Reads users' spreadsheets and DataFrames into rows: their formats, header and columns."""
