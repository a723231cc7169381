inputs: {image: Image}
nodes:
  cluttered: {use: cluttered_scene, area: 900, perimeter: 116}
  sparse: {use: sparse_scene, area: 100, perimeter: 36, density: 0.001}
  corners: {use: corner_probability, boundary: sparse}
  prior: {use: boundary_prior, probability: cluttered, orientations: 6}
  rare: {use: boundary_prior, probability: sparse, orientations: 6}
  either_prior: {use: combine_priors, priors: [prior, rare]}
  step: {use: step_edge, for: {sigma: [6, 12], window: [3, 7]}, image: image, prior: either_prior}
  all: {use: combine, models: step, weights: {sigma: {6: 2}}}
  shares: {use: model_weights, models: step}
  safe: {use: max_entropy, model: all, failure: corners}
  fit: {use: model_fit, model: all}
  plain: {use: merge_labels, model: safe}
  belief: {use: posterior, evidence: plain}
  probability: {use: label_probability, belief: belief}
  learnt: {use: boundary_prior_map, probability: probability}
  again: {use: step_edge, for: {sigma: [6, 12]}, image: image, prior: learnt}
  again_all: {use: combine, models: again}
  overlap:
    use: combine_overlapping
    first: again[sigma=6]
    second: again[sigma=12]
    both: again[sigma=6]
    first_weight: 0.5
    second_weight: 0.5
    both_weight: 0.1
  tested: {use: likelihood_ratio_test, evidence: again_all, size: 0.01}
  best: {use: least_cost_label, belief: belief, costs: {boundary: {none: 3}}}
outputs: {best: best}
