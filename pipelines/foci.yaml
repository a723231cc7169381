version: 1
description: >
  Foci per nucleus, as an example of pipelines used as nodes. `image` shows the nuclei, and `signal`
  the foci. If both are channels of one file, give --channel 0 --channel signal=1.
inputs: {image: Image, signal: Image}
params: {miss_cost: 1.5}
nodes:
  nuclei: {use: regions, image: image, specimen: nuclei}
  foci: {use: spots, image: signal, polarity: bright, miss_cost: $miss_cost}
  counted: {use: count_in_regions, points: foci.spots, image: signal, regions: nuclei.regions, measurements: nuclei.measurements}
outputs: {regions: nuclei.regions, nuclei: counted.counts, foci: counted.points}
