version: 1
description: >
  Boundaries in photographs, where the two sides differ in colour or texture. The probabilities are
  those of a person drawing a boundary; `graphvision fit` fits them to your own labels.
inputs: {image: Image}
params:
  weights: photo
  miss_cost: 4
nodes:
  # Candidates: the crests of the contrast in colour and texture.
  look: {use: appearance, image: image}
  colour: {use: contrast_likelihood, appearance: look, channels: [lightness, chroma, palette]}
  texture:
    use: contrast_likelihood
    appearance: look
    channels: [energy, grain, medium_grain, coarse_energy, coarse_grain]
  sketch: {use: pool_evidence, witnesses: [colour, texture]}
  crests: {use: trace_crests, evidence: sketch, appearance: look}

  # The first witness judges each by its sides, the lines around it and the regions it separates.
  sides: {use: contrast_cues, appearance: look, crests: crests}
  field: {use: field_cues, crests: crests}
  linked: {use: weigh_cues, cues: [sides, field], crests: crests, appearance: look}
  enclosure: {use: enclosure_cues, evidence: linked, crests: crests, appearance: look}
  final: {use: weigh_cues, cues: [sides, field, enclosure], crests: crests, appearance: look}

  # The second is a network.
  standard: {use: standard_colours, image: image}
  learned: {use: network, image: standard, labels: [none, boundary], architecture: photographs}

  witnesses: {use: witness_cues, witnesses: [final, learned], crests: crests}
  pooled: {use: weigh_cues, cues: [witnesses], crests: crests, appearance: look}

  belief: {use: posterior, evidence: pooled}
  ridge: {use: label_probability, belief: belief}
  probability: {use: spread_ridge, ridge: ridge, appearance: look}
  edges: {use: decide, belief: ridge, miss_cost: $miss_cost}
outputs: {probability: probability, ridge: ridge, edges: edges}
