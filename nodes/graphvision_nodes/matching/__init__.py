"""Probabilistic template matching (chapter 4).

Points and directions in the plane are complex numbers, x + iy with y down. A pose is a `place` and
a `turn`, and takes the template's point z to place + turn·z.
"""
