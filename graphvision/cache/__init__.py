"""Knowing when a value would come out the same, and keeping it on disk."""
