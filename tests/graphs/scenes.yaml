nodes:
  scene: {use: scene, for: {kind: [two-circles, mixture]}, size: 80, radius: 12, blur: 0.5}
  grey: {use: grey_levels, image: scene.image}
outputs: {grey: grey}
