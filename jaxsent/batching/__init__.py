"""Examples to arrays of a few shapes: waves, lanes and charts."""
