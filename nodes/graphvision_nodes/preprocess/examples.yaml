description: Removing uneven illumination.
inputs: {image: Image}
nodes:
  flattened: {use: remove_shading, image: image, block: 32}
outputs: {flattened: flattened}
