"""The ways to fit a model, and the one driver that runs them."""
