inputs: {image: Image}
nodes:
  prior: {use: boundary_prior}
  cubic: {use: facet_edge, image: image, prior: prior, sigma: 8, degree: 3, correlation: 0.3}
  odds: {use: stated_prior, probabilities: {none: 0.99, spot: 0.01}}
  # numpy.savez("spots.npz", none=ones((3, 3)), spot=[ones((3, 3)), pad([[1]], 1)])
  spots: {use: basis_model, image: image, prior: odds, bases: spots.npz, sigma: 8}
  rim: {use: occlusion_edge, image: image, sigma: 8, window: 3}
outputs: {cubic: cubic, rim: rim, spots: spots}
