"""Examples to arrays of a few shapes: waves, sequences and charts."""
