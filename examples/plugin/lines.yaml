version: 1
description: Boundaries and scratches in an 8-bit image, told apart.
inputs: {image: Image}
params: {sigmas: [4, 8]}
nodes:
  prior: {use: boundary_prior}
  step: {use: step_edge, for: {sigma: $sigmas}, image: image, prior: prior}
  line: {use: scratch, for: {sigma: $sigmas}, image: image}
  all: {use: combine, models: [step, line], weights: {line: 0.1}}
  belief: {use: posterior, evidence: all}
  edges: {use: decide, belief: belief}
  lines: {use: decide, belief: belief, label: line}
outputs: {edges: edges, lines: lines}
