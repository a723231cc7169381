version: 1
description: >
  Bright and dark lines, such as filaments, vessels, membranes and cracks: their centre lines as a
  mask and as sub-pixel curves, their junctions, and the length and width of each curve and branch.
inputs: {image: Image}
params:
  scales: [1, 1.8, 3.2, 5.6]  # a line's scale is 0.42 of its width, in pixels
  polarity: any  # or bright, or dark
  miss_cost: 1.3
  shortest: 20  # pixels
  weights: lines
nodes:
  picture: {use: hide_margin, image: image}
  wave: {use: estimate_interference, image: picture}
  steady: {use: remove_interference, image: picture, wave: wave}
  noise: {use: estimate_noise, image: steady}
  unit: {use: standardise, image: steady, noise: noise}
  clean: {use: remove_hot_pixels, image: unit}

  colour: {use: estimate_colour, image: unit}
  halvings: {use: halvings_for, for: {octave: [0, 1]}, scales: $scales}
  bands: {use: contrast_bands, image: clean, mix: colour, halvings: halvings}
  learned:
    use: network
    image: bands
    source: clean
    labels: [none, line/bright, line/dark]
    halvings: halvings
    architecture: lines
  # The powers are set by hand: the half size steadies real images, and their sum calibrates.
  pooled: {use: pool_evidence, witnesses: learned, powers: [0.73, 0.22]}

  # The density that a model in `all` must beat. List a window as wide as that model's.
  prior: {use: boundary_prior, probability: 0.05}
  step: {use: step_edge, for: {window: [5, 11]}, image: clean, prior: prior, sigma: 1}
  steps: {use: combine, models: step, weights: {window: {11: 10}}}
  line: {use: with_density, ratios: pooled, density: steps}
  all: {use: combine, models: [line]}

  probability: {use: polar_probability, evidence: all, label: line, polarity: $polarity}
  likely: {use: decide, belief: probability, miss_cost: $miss_cost}
  thin: {use: centre_lines, bands: likely, probability: probability, shortest: $shortest}
  located: {use: locate_lines, image: picture, lines: thin.lines, probability: probability, scales: $scales}
  pieces: {use: link_points, points: located.points, image: picture, gap: 3, shortest: 2, max_error: 10}
  joined: {use: join_branches, pieces: pieces, junctions: located.junctions, probability: probability}
  measurements: {use: measure_curves, contours: joined.curves}
outputs:
  probability: probability
  ridge: thin.ridge
  lines: thin.lines
  curves: joined.curves
  measurements: measurements
  branches: joined.branches
  junctions: joined.junctions
