"""Calibrated probabilities from any detector's strength map, learnt from labelled examples."""

from graphvision_nodes.calibration.curve import Calibration

__all__ = ["Calibration"]
