"""Hand-derived gradients, their `custom_vjp` wrappers, and the checker."""
