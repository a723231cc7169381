version: 1
description: >
  Whole cells around their nuclei, with the intensities in nucleus and cytoplasm. `image` shows the
  nuclei, and `body` the cytoplasm, the membranes or phase contrast. If both are channels of one
  file, give --channel 0 --channel body=1. Without `body`, a cell is its nucleus and a ring.
inputs: {image: Image, body: optional Image, signal: optional Channels}
params:
  weights: cells
  ring: 5  # its width in pixels, if there is no `body`
  background: null  # the level to subtract from every channel; measured unless stated
nodes:
  nuclei: {use: regions, image: image, specimen: shapes}  # whose outlines are the most exact
  frame: {use: hide_margin, image: image}

  stain: {use: if_given, given: body, otherwise: image}
  picture: {use: hide_margin, image: stain}
  contrast: {use: estimate_contrast, image: picture, over_blotches: 16}
  normal: {use: normalise, image: picture, contrast: contrast}
  clean: {use: remove_hot_pixels, image: normal, margin: 0.5}
  marked: {use: mark_regions, image: clean, regions: nuclei.regions}
  size: {use: region_size, regions: nuclei.regions}
  learned:
    use: network
    image: marked
    labels: [none, object/rim, object/interior]
    halvings: size.halvings
    smoothing: 0.66
    architecture: marked
  belief: {use: posterior, evidence: learned}
  inside: {use: decide, belief: belief, label: object}
  interior: {use: label_probability, belief: belief, label: object/interior}
  pieces: {use: watershed, height: interior, within: inside, image: clean, dip: 0.3}
  grown:
    use: grow_regions
    seeds: nuclei.regions
    interior: interior
    within: pieces
    image: frame
  ringed: {use: expand_regions, regions: nuclei.regions, image: frame, width: $ring}
  cells: {use: if_given, given: body, then: grown, otherwise: ringed}

  shapes: {use: measure_regions, regions: cells, image: frame, intensities: false}
  parts:
    use: measure_compartments
    regions: cells
    inner: nuclei.regions
    image: image
    body: body
    signal: signal
    names: [nucleus, cytoplasm, cell]
    background: $background
  measurements: {use: join_tables, table: shapes, other: parts}
outputs: {nuclei: nuclei.regions, cells: cells, measurements: measurements}
