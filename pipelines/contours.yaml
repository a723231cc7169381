version: 1
description: >
  Linked curves at sub-pixel positions, each point with its standard error, and the lines and
  circles that fit them.
inputs: {image: Image}
nodes:
  found: {use: edges, image: image}
  points:
    use: locate_edges
    image: image
    edges: found.edges
    orientation: found.orientation
    probability: found.ridge
  curves: {use: link_points, points: points, image: image}
  pieces: {use: mark_corners, contours: curves}
  contours: {use: merge_stretches, contours: pieces}
  lines: {use: fit_lines, contours: contours}
  circles: {use: fit_circles, contours: contours}
outputs: {contours: contours, lines: lines, circles: circles}
