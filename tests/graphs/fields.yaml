inputs: {image: Image}
nodes:
  prior: {use: boundary_prior}
  step: {use: step_edge, image: image, prior: prior, sigma: 20}
  curves: {use: curve_field, model: step, continuity: 3, evidence_weight: 0.7}
  potts: {use: label_field, model: prior, same: 2, neighbours: 8, rightward: {none: {boundary: 2}}}
  propagated: {use: mrf, evidence: step}
  sampled: {use: mrf, evidence: step, field: curves, method: gibbs, sweeps: 4, seed: 3}
  annealed: {use: mrf_labels, evidence: step, field: potts, sweeps: 5}
  greedy: {use: mrf_labels, evidence: step, method: icm, sweeps: 2}
outputs: {propagated: propagated, sampled: sampled, annealed: annealed, greedy: greedy}
