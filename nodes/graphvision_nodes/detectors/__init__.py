"""Detectors: likelihood generators for windows of an image (chapter 3)."""
