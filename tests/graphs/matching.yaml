inputs: {image: Image}
nodes:
  grey: {use: standard_grey, image: image}
  boundary: {use: boundary_prior}
  step: {use: step_edge, image: grey, prior: boundary, sigma: 1}
  belief: {use: posterior, evidence: step}
  strength: {use: label_probability, belief: belief}
  truth: {use: decide, belief: strength, miss_cost: 0.01}
  detected: {use: above, strength: strength, level: 0.5}

  circle: {use: circle_outline, radius: 18.3}
  wedge: {use: polygon_outline, corners: [[-12, -9], [14, -9], [0, 13]]}
  both: {use: join_outlines, outlines: [circle, wedge]}
  ring: {use: draw_template, outlines: circle, orientations: 4}
  square: {use: array_template, rows: [[1, 1, 1], [1, 0, 1], [1, 1, 1]]}

  measured: {use: detector_rates, detected: detected, truth: truth}
  clutter: {use: scene_rates, area: 400, perimeter: 80, density: 0.001}
  rates:
    use: error_rates
    false_negative: measured.false_negative
    false_positive: measured.false_positive
    occlusion: clutter.occlusion
    extraneous: clutter.extraneous
  prior: {use: object_prior, image: image}
  weights: {use: template_weights, template: ring, rates: rates}
  votes: {use: count_votes, features: belief, template: ring, rates: rates}
  level: {use: matcher_threshold, template: ring, rates: rates, prior: prior}
  accepted: {use: above, strength: votes, level: level}
  cut: {use: detector_threshold, strength: strength, truth: truth, template: square, prior: prior}
  exact: {use: match_template, features: step, template: ring, rates: rates, prior: prior}
  safe: {use: max_entropy, model: exact, keep_prior: true}
outputs: {both: both, weights: weights, accepted: accepted, cut: cut.level, safe: safe}
