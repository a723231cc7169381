"""Preprocessing: putting an image on the scale that the detectors assume."""
