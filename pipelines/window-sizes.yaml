version: 1
description: >
  One step detector for each window size, combined (§5.7). Large windows find faint edges, small
  ones take over in clutter, and `shares` says where. Noise is stated in the image's units.
inputs: {image: Image}
params: {sigma: 12, windows: [5, 7, 9]}
nodes:
  prior: {use: boundary_prior}
  step: {use: step_edge, for: {window: $windows}, image: image, prior: prior, sigma: $sigma}
  extended: {use: extend_window, model: step, to: $windows, sigma: $sigma}
  shares: {use: model_weights, models: extended}
  all: {use: combine, models: extended}
  belief: {use: posterior, evidence: all}
  probability: {use: label_probability, belief: belief}
  edges: {use: decide, belief: probability}
outputs: {probability: probability, edges: edges, shares: shares}
