"""A corpus as arrays, and the JAX functions that deal it into batches and pack them."""
