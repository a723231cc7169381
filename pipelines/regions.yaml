version: 1
description: >
  Closed, labelled objects and their measurements. A first pass finds what is clear. A second,
  smoother one looks at what is left, for faint objects and those outshone by a neighbour.
inputs: {image: Image}
params:
  polarity: any  # or bright, or dark
  miss_cost: 1
  fine: 1
  coarse: 1.25  # in pixels of the half-size picture
nodes:
  noise: {use: estimate_noise, image: image}
  standard: {use: standardise, image: image, noise: noise.noise}
  repaired: {use: remove_hot_pixels, image: standard}
  level: {use: remove_shading, image: repaired}

  surface: {use: smooth_surface, image: level, scale: $fine}
  slope: {use: slope_likelihood, surface: surface, image: level, scale: $fine}
  closed: {use: closed_outlines, surface: surface, evidence: slope, polarity: $polarity}
  split: {use: split_touching, regions: closed, surface: surface}
  filled: {use: fill_false_holes, regions: split, surface: surface, evidence: slope}
  object: {use: object_likelihood, regions: filled, evidence: slope}
  belief: {use: posterior, evidence: object}
  clear: {use: accept_regions, regions: filled, belief: belief, miss_cost: $miss_cost}

  rest: {use: hide_and_halve, image: level, known: clear.regions}
  surface2: {use: smooth_surface, image: rest.image, scale: $coarse}
  slope2: {use: slope_likelihood, surface: surface2, image: rest.image, scale: $coarse}
  closed2: {use: closed_outlines, surface: surface2, evidence: slope2, polarity: $polarity}
  trimmed: {use: trim_regions, regions: closed2, radius: 1}
  split2: {use: split_touching, regions: trimmed, surface: surface2}
  filled2: {use: fill_false_holes, regions: split2, surface: surface2, evidence: slope2}
  object2:
    use: object_likelihood
    regions: filled2
    evidence: slope2
    known: rest.known
    weights: [-2.32, 3.82, -0.72, -4.05, 0.45, -0.77, -7.23]
    whole_weights: [-1.75, 2.49, -5.52, -1.79, 0.91, 0.65, -7.69]
  belief2: {use: posterior, evidence: object2}
  faint: {use: accept_regions, regions: filled2, belief: belief2, miss_cost: $miss_cost}

  all:
    use: join_passes
    known: clear.regions
    known_probability: clear.probability
    found: faint.regions
    probability: faint.probability
  measurements: {use: measure_regions, regions: all.regions, image: image, probability: all.probability}
outputs: {regions: all.regions, measurements: measurements}
