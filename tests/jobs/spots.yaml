version: 1
inputs: {image: Image}
params: {cut: 5}
nodes:
  level: {use: corner_level, image: image}
  residual: {use: box_residual, image: image, level: level}
  smooth: {use: scaled, residual: residual}
  bright: {use: over_cut, values: smooth, cut: $cut}
  labels: {use: ranked, mask: bright}
  found: {use: count_spots, mask: bright}
outputs: {smooth: smooth, bright: bright, labels: labels, found: found, level: level}
