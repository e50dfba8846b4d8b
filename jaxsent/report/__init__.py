"""Plain records to text that people read."""
