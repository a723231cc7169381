version: 1
description: >
  Bright and dark spots, each with a sub-pixel position, a width, a brightness and a probability.
  Given `regions`, each spot names its region and each region gets a count.
dims: $dims
inputs: {image: Image, regions: optional LabelMap}
params:
  scales: [1, 1.6, 2.6]  # the spots' standard deviations, in pixels
  polarity: any  # or bright, or dark
  miss_cost: 1.5
  dims: auto  # a stack with a Z axis is one volume; 2 searches each plane, 3 takes any stack
nodes:
  noise: {use: estimate_noise, image: image, patches: 10}
  unit: {use: standardise, image: image, noise: noise}
  clean: {use: remove_hot_pixels, image: unit}
  edge_prior: {use: boundary_prior, orientations: 2}
  ground: {use: step_edge, image: clean, prior: edge_prior, sigma: 1, window: 3}
  kinds: {use: estimate_polarity, image: clean, polarity: $polarity}
  rough: {use: noise_at_scale, for: {scale: $scales}, image: clean, roughness: noise.roughness}
  spot: {use: blob_model, for: {scale: $scales}, image: clean, ground: ground, sigma: rough, bright: kinds.bright, dark: kinds.dark}
  all: {use: combine, models: spot}
  peaks: {use: peak, evidence: all}
  prior: {use: estimate_rates, evidence: peaks}
  belief: {use: posterior, evidence: peaks, prior: prior}
  probability: {use: label_probability, belief: belief, label: spot}
  found: {use: decide, belief: probability, miss_cost: $miss_cost}
  located: {use: locate_spots, image: image, spots: found, belief: belief, noise: noise, sigma: noise.sigma, scales: $scales}
  counted: {use: count_in_regions, points: located, image: image, regions: regions}
outputs: {probability: probability, spots: counted.points, counts: counted.counts}
