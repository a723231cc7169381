description: Priors from what is known of a scene, or from an earlier frame.
inputs: {previous: Image}
nodes:
  crowded: {use: cluttered_scene, area: 900, perimeter: 116}
  scattered: {use: sparse_scene, area: 100, perimeter: 36, density: 0.001}
  corners: {use: corner_probability, boundary: crowded, window: 5}
  prior: {use: boundary_prior, probability: scattered, orientations: 4}
  earlier: {use: edges-fast, image: previous}
  local: {use: boundary_prior_map, probability: earlier.probability}
outputs: {corners: corners, prior: prior, local: local}
