"""Studies made of several training runs."""
