"""Curves: from boundary pixels to sub-pixel contours, lines and circles."""
