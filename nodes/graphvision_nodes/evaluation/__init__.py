"""Evaluation: scenes with known truth, the operators to compare with, and scores (§3.5)."""
