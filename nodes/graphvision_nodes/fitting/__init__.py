"""Fitting a pipeline to labelled images."""
