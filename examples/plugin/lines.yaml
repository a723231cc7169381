version: 1
description: Boundaries and scratches, told apart.
inputs: {image: Image}
params: {sigmas: [1, 2]}
nodes:
  noise: {use: estimate_noise, image: image}
  unit: {use: standardise, image: image, noise: noise}
  prior: {use: boundary_prior}
  step: {use: step_edge, for: {sigma: $sigmas}, image: unit, prior: prior}
  line: {use: scratch, for: {sigma: $sigmas}, image: unit}
  all: {use: combine, models: [step, line], weights: {line: 0.1}}
  belief: {use: posterior, evidence: all}
  edges: {use: decide, belief: belief}
  lines: {use: decide, belief: belief, label: line}
outputs: {edges: edges, lines: lines}
