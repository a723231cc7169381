"""Decisions: from likelihoods to probabilities, and from those to answers (chapter 1)."""
