version: 1
description: >
  Edges, corners, junctions, thin lines and shadows, told apart by combining a model of each.
  Noise is stated in the image's units, and blur in pixels.
inputs: {image: Image}
params: {sigma: 4, blur: 0.5, window: 5}
nodes:
  prior: {use: boundary_prior}
  edge: {use: facet_edge, image: image, prior: prior, sigma: $sigma, window: $window, blur: $blur}
  apex:
    use: corner_model
    for: {kind: [corner, junction]}
    image: image
    sigma: $sigma
    window: $window
    blur: $blur
  line: {use: thin_line, image: image, sigma: $sigma, window: $window, blur: $blur}
  shadow: {use: shadow_edge, image: image, sigma: $sigma, window: $window}
  all: {use: combine, models: [edge, apex, line, shadow]}
  kinds: {use: merge_labels, model: all}
  belief: {use: posterior, evidence: kinds}
  labels: {use: least_cost_label, belief: belief}
outputs: {belief: belief, labels: labels}
