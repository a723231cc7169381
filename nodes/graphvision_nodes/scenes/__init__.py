"""Drawn scenes with exact truth, and the cameras that record them."""
