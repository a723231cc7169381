inputs: {image: Image}
nodes:
  bank: {use: sher1987, image: image, sigmas: 8, windows: 5}
  prior: {use: boundary_prior}
  fitted: {use: fit_calibration, strength: bank.probability, truth: bank.edges}
  saved: {use: load_calibration, file: calibration.json}
  plain: {use: calibrate, strength: bank.probability, calibration: fitted}
  oriented: {use: calibrate, strength: bank.probability, calibration: saved, prior: prior}
outputs: {plain: plain, oriented: oriented}
