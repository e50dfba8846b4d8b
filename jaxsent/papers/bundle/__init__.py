"""The recipe of the model that comes with the package."""
