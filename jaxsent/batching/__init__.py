"""Packs examples into arrays of a few shapes: waves for trees, sequences, and parse charts."""
