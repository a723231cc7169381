inputs: {image: Image}
nodes:
  standard: {use: standard_colours, image: image}
  fitted: {use: photo_weights}
  look: {use: appearance, image: standard}
  texture: {use: contrast_likelihood, appearance: look, weights: fitted, channels: [energy, grain]}
outputs: {texture: texture}
