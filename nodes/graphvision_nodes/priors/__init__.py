"""Priors: how often each label occurs before the image is seen (chapter 2)."""
