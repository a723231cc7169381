version: 1
description: >
  Boundaries in photographs, where the two sides differ in colour or texture. The probabilities are
  those of a person drawing a boundary; `graphvision fit-photo` fits them to your own labels.
inputs: {image: Image}
params:
  weights: null
  miss_cost: 4
nodes:
  fitted: {use: photo_weights, file: $weights}
  look: {use: appearance, image: image}

  # Where might a boundary run?
  colour:
    use: contrast_likelihood
    appearance: look
    weights: fitted
    channels: [lightness, chroma, palette]
  texture:
    use: contrast_likelihood
    appearance: look
    weights: fitted
    channels: [energy, grain, medium_grain, coarse_energy, coarse_grain]
  sketch: {use: pool_evidence, witnesses: [colour, texture]}
  crests: {use: trace_crests, evidence: sketch, appearance: look}

  # Is it one? Ask its sides, the lines around it and the regions that it parts.
  sides: {use: contrast_cues, appearance: look, crests: crests}
  field: {use: field_cues, crests: crests}
  linked:
    use: weigh_cues
    cues: [sides, field]
    stage: linked
    <<: &context {crests: crests, appearance: look, weights: fitted}
  enclosure: {use: enclosure_cues, evidence: linked, crests: crests, appearance: look}
  final: {use: weigh_cues, cues: [sides, field, enclosure], stage: final, <<: *context}

  belief: {use: posterior, evidence: final}
  ridge: {use: label_probability, belief: belief}
  probability: {use: spread_ridge, ridge: ridge, appearance: look, weights: fitted}
  edges: {use: decide, belief: ridge, miss_cost: $miss_cost}
outputs: {probability: probability, ridge: ridge, edges: edges}
