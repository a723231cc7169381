"""Regions: from evidence to labelled objects and their measurements."""
