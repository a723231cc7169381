description: Chapter 4's matcher, looking for a circle of radius 18 among an image's edges.
inputs: {image: Image}
nodes:
  circle: {use: circle_outline, radius: 18}
  wedge: {use: polygon_outline, corners: [[-12, -9], [14, -9], [0, 13]]}
  both: {use: join_outlines, outlines: [circle, wedge]}
  square: {use: array_template, rows: [[1, 1, 1], [1, 0, 1], [1, 1, 1]]}
  ring: {use: draw_template, outlines: circle}

  found: {use: edges-fast, image: image}
  clutter: {use: scene_rates, area: 400, perimeter: 80, density: 0.001}
  rates: {use: error_rates, false_negative: 0.2, false_positive: 0.01, extraneous: clutter.extraneous}
  prior: {use: object_prior, image: image, expected_objects: 1}
  weights: {use: template_weights, template: ring, rates: rates}
  votes: {use: count_votes, features: found.edges, template: ring, rates: rates}
  level: {use: matcher_threshold, template: ring, rates: rates, prior: prior}
  evidence: {use: match_template, features: found.edges, template: ring, rates: rates, prior: prior}

  drawn: {use: scene, size: 96, radius: 12}
  trial: {use: edges-fast, image: drawn.image}
  measured: {use: detector_rates, detected: trial.edges, truth: drawn.boundary}
  cut:
    use: detector_threshold
    strength: trial.probability
    truth: drawn.boundary
    template: ring
    prior: prior
outputs: {votes: votes, level: level, evidence: evidence, cut: cut.level}
