description: A drawn scene with its truth.
nodes:
  drawn: {use: scene, kind: circles, size: 96, radius: 12, noise: 8, camera: jpeg}
outputs: {image: drawn.image, boundary: drawn.boundary}
