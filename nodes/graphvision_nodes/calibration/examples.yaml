description: Calibrating a detector's strength against a known truth, or by a saved curve.
inputs: {image: Image}
nodes:
  drawn: {use: scene, size: 96, radius: 12}
  trial: {use: sher1987, image: drawn.image, sigmas: 8, windows: 5}
  fitted: {use: fit_calibration, strength: trial.probability, truth: drawn.boundary}
  saved: {use: load_calibration, file: calibration.json}
  detector: {use: sher1987, image: image, sigmas: 8, windows: 5}
  evidence: {use: calibrate, strength: detector.probability, calibration: fitted}
outputs: {evidence: evidence, saved: saved}
