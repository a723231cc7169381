version: 1
description: >
  Closed, labelled objects and their measurements. A first pass finds what is clear. A second,
  smoother one looks at what is left, for faint objects and those outshone by a neighbour.
inputs: {image: Image}
params:
  polarity: any  # or bright, or dark
  miss_cost: 1
  fine: 1
  coarse: 2.5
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

  surface2: {use: smooth_surface, image: level, known: clear.regions, scale: $coarse}
  slope2: {use: slope_likelihood, surface: surface2, image: level, scale: $coarse}
  closed2: {use: closed_outlines, surface: surface2, evidence: slope2, polarity: $polarity}
  trimmed: {use: trim_regions, regions: closed2}
  split2: {use: split_touching, regions: trimmed, surface: surface2}
  filled2: {use: fill_false_holes, regions: split2, surface: surface2, evidence: slope2}
  object2:
    use: object_likelihood
    regions: filled2
    evidence: slope2
    known: clear.regions
    weights: [-7.72, 4.84, -1.23, -3.87, 1.26, -0.4, -8.94]
    whole_weights: [-1.41, 3.82, -0.93, -3.7, 0.69, 0.01, -5.72]
  belief2: {use: posterior, evidence: object2}
  faint: {use: accept_regions, regions: filled2, belief: belief2, miss_cost: $miss_cost}

  regions: {use: join_regions, first: clear.regions, second: faint.regions}
  measurements:
    use: measure_regions
    regions: regions
    image: image
    probability: [clear.probability, faint.probability]
outputs: {regions: regions, measurements: measurements}
