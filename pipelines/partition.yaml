version: 1
description: Regions with no background, so that every pixel belongs to one, and their measurements.
inputs: {image: Image, signal: optional Channels}
params: {miss_cost: 1}
nodes:
  found: {use: edges, image: image}
  pieces: {use: flood_between, edges: found.edges, probability: found.probability}
  merged: {use: merge_regions, regions: pieces, ridge: found.ridge, miss_cost: $miss_cost}
  measurements:
    use: measure_regions
    regions: merged.regions
    image: image
    probability: merged.probability
    signal: signal
outputs: {regions: merged.regions, measurements: measurements}
