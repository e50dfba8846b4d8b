"""Fits parameters to arrays: in minibatches, by L-BFGS-B, or by counting."""
