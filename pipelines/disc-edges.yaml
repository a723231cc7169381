version: 1
description: >
  Boundaries from generative models alone: round windows of four sizes, combined by their fit.
  It assumes white noise, so `edges` is better on compressed or processed images.
inputs: {image: Image}
params: {miss_cost: 1, weights: disc-edges}
nodes:
  noise: {use: estimate_noise, image: image}
  unit: {use: standardise, image: image, noise: noise}
  clean: {use: remove_hot_pixels, image: unit}
  prior: {use: boundary_prior, probability: 0.05}
  disc:
    use: disc_edges
    for: {radius: [2, 4, 6, 10]}
    image: clean
    prior: prior
    contrast: noise.contrast
    slope: noise.slope
    roughness: noise.roughness
  all: {use: combine, models: disc}
  single: {use: discount_flanks, evidence: all, image: clean}
  belief: {use: posterior, evidence: single}
  averaged: {use: label_probability, belief: single}
  probability: {use: calibrate_boundaries, probability: averaged, contrast: noise.contrast}
  crest: {use: crest, belief: belief, evidence: all, contrast: noise.contrast}
  linked: {use: link_curves, evidence: crest, belief: belief}
  ridge: {use: label_probability, belief: linked}
  edges: {use: decide, belief: ridge, miss_cost: $miss_cost}
  orientation: {use: orientation, belief: belief}
  fit: {use: model_fit, model: all, failure: 0.001}
outputs: {probability: probability, ridge: ridge, edges: edges, orientation: orientation, fit: fit}
