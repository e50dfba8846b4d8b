"""The ways to fit a model, and `train`, which runs any of them."""
