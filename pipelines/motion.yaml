version: 1
description: >
  The displacement in pixels from `image` to `next`, and the probability that it is within a pixel.
  A time stack given alone runs on its consecutive pairs.
inputs: {image: Image, next: Image}
params: {weights: motion}
nodes:
  noise: {use: estimate_noise, image: image, patches: 10}
  first: {use: standardise, image: image, noise: noise}
  second: {use: standardise, image: next, noise: noise}
  pair: {use: coarse_to_fine, image: first, next: second}
  labels: {use: motion_labels, pair: pair, distances: [7], conformity: 4}
  match: {use: window_match, for: {window: [3, 7, 15]}, matches: labels}
  all: {use: combine, models: match}
  safe: {use: max_entropy, model: all, failure: 0.05}
  field: {use: label_field, model: labels.prior, same: 1.3, evidence_weight: 0.1}
  belief: {use: mrf, evidence: safe, field: field, sweeps: 2}
  found: {use: expected_displacement, belief: belief, displacements: labels}
outputs: {flow: found.flow, dx: found.dx, dy: found.dy, confidence: found.confidence}
