version: 1
description: >
  The objects of `regions`, followed through a film. Each keeps its number, and divisions are
  recorded. The motion is estimated from the film.
inputs: {image: Image, signal: optional Channels}
params:
  weights: regions
  specimen: any  # or nuclei, tissue, cells, particles or shapes
  radius: null  # of a typical object in pixels; every scale is tried unless it is stated
  polarity: any  # or bright, or dark
  miss_cost: 1
  min_area: 0
  max_gap: 4  # the most frames in a row in which an object may be missed
  divisions: true
  subtract_drift: false  # from the speeds and distances in `summary`
nodes:
  found: {use: regions, image: image, signal: signal, weights: $weights, specimen: $specimen, radius: $radius, polarity: $polarity, miss_cost: $miss_cost, min_area: $min_area}
  detections: {use: join_frames, tables: found.measurements}
  tracks: {use: link_tracks, detections: detections, max_gap: $max_gap, divisions: $divisions}
  numbered: {use: number_by_track, regions: found.regions, tracks: tracks}
  summary: {use: summarise_tracks, tracks: tracks, subtract_drift: $subtract_drift}
outputs: {tracks: tracks, summary: summary, regions: numbered}
