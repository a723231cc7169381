name: graphvision
display_name: graphvision
categories: [Image Processing, Measurement, Segmentation]
contributions:
  commands:
    - id: graphvision.run
      title: Run a graphvision pipeline
      python_name: graphvision.napari.widget:PipelineWidget
  widgets:
    - command: graphvision.run
      display_name: Run a pipeline
