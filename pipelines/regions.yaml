version: 1
description: >
  Closed, labelled objects and their measurements: nuclei, whole cells, bacteria or particles, of
  any size. The image chooses a network, which sees it at several scales, and each object its scale.
inputs: {image: Image, signal: optional Channels}
params:
  weights: regions
  specimen: any  # or nuclei, tissue, cells, particles or shapes
  radius: null  # of a typical object in pixels; every scale is tried unless it is stated
  halvings: [0, 2, 4]
  all_poses: false  # true steadies the result, and takes about five times as long
  polarity: any  # or bright, or dark
  miss_cost: 1
  min_area: 0
  max_area: null
  drop_border: false
nodes:
  picture: {use: hide_margin, image: image}
  wave: {use: estimate_interference, image: picture}
  steady: {use: remove_interference, image: picture, wave: wave}
  contrast: {use: estimate_contrast, image: steady}
  normal: {use: normalise, image: steady, contrast: contrast}
  clean: {use: remove_hot_pixels, image: normal, margin: 0.5}
  specialist: {use: choose_specialist, image: clean, specimen: $specimen}
  size: {use: object_size, image: clean, radius: $radius, sweep: true}

  level: {use: halve, for: {halvings: $halvings}, image: clean, most: size.coarsest}
  learned:
    use: network
    image: level
    specialist: specialist
    labels: [none, object/rim, object/interior]
    halvings: size.halvings
    smoothing: 0.66
    all_poses: $all_poses
  belief: {use: posterior, evidence: learned}
  inside: {use: decide, belief: belief, label: object}
  interior: {use: label_probability, belief: belief, label: object/interior}
  pieces: {use: watershed, height: interior, within: inside, image: level, dip: 0.3}
  polar: {use: select_regions, regions: pieces, image: level, polarity: $polarity}
  found:
    use: accept_regions
    regions: polar
    belief: belief
    specialist: specialist
    miss_cost: $miss_cost

  chosen:
    use: choose_regions
    regions: found.regions
    probabilities: found.probability
    beliefs: belief
    image: clean
    miss_cost: $miss_cost
  selected:
    use: select_regions
    regions: chosen.regions
    image: picture
    min_area: $min_area
    max_area: $max_area
    drop_border: $drop_border
    renumber: true
  measurements:
    use: measure_regions
    regions: selected
    image: picture
    probability: chosen.probability
    signal: signal
outputs: {regions: selected, measurements: measurements}
