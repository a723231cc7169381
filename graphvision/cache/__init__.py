"""Fingerprints of values, and stores that keep values by fingerprint."""
