version: 1
description: >
  One step detector for each noise level, combined (§5.3). At each pixel the level that fits
  decides, and `shares` says which that is. Noise is stated in the image's units.
inputs: {image: Image}
params: {sigmas: [4, 8, 12, 16], window: 5}
nodes:
  prior: {use: boundary_prior}
  step: {use: step_edge, for: {sigma: $sigmas}, image: image, prior: prior, window: $window}
  shares: {use: model_weights, models: step}
  all: {use: combine, models: step}
  belief: {use: posterior, evidence: all}
  probability: {use: label_probability, belief: belief}
  edges: {use: decide, belief: probability}
outputs: {probability: probability, edges: edges, shares: shares}
