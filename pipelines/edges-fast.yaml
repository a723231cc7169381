version: 1
description: >
  Boundaries from one small window and the estimated noise, at video rates. The one dial,
  `miss_cost`, is the cost of missing a boundary pixel where a false alarm costs 1.
inputs: {image: Image}
params: {miss_cost: 1.5, weights: edges-fast}
nodes:
  noise: {use: estimate_noise, image: image, patches: 4}
  unit: {use: standardise, image: image, noise: noise}
  clean: {use: remove_hot_pixels, image: unit, margin: 3, expected: noise.outliers}
  prior: {use: boundary_prior, probability: 0.05, orientations: 0}
  evidence:
    use: steerable_edge
    image: clean
    prior: prior
    slope: noise.slope
    roughness: noise.roughness
  probability: {use: label_probability, belief: evidence}
  edges: {use: decide, belief: probability, miss_cost: $miss_cost}
outputs: {probability: probability, edges: edges}
