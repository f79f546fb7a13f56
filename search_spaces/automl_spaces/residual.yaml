summary: A linear model plus a network, or another non-linear model, for its residuals.
anchors:
  - &few {pls: {components: [auto, 3]}}
  - &dense {network: {blocks: [{mlp: {repeat: 2}}], learning_rate: 0.005, transforms: [autoscale]}}
  - &conv {network: {blocks: [cnn, {mlp: {width: 32}}], transforms: [autoscale]}}
  - &image
    network:
      blocks: [{conv2d: {kernel: 5}}, {conv2d: {filters: 32}}, {mlp: {width: 128, activation: relu, dropout: 0.3}}]
      batch_size: 64
      learning_rate: 0.003
models:
  residual:
    linear:
      pls: {components: [auto, 1, 2, 3, 5, 8, 12, 20]}
      "*":
    nonlinear:
      network: {transforms: [[autoscale, none]]}
      "*":
      pls: false
      ridge: false
      pcr: false
      reweighted: false
      intervals: false
portfolio:
  - models: {residual: {linear: {pls: {components: 20}}, nonlinear: *image, loss: [mse, ce]}}
  - views: [[snv], [savgol], []]
    models: {residual: {linear: *few, nonlinear: *dense, loss: [mse, ce]}}
  - views: [[snv], [savgol]]
    models: {residual: {linear: *few, nonlinear: [{kernel: {whiten: 0.5, components: 30}}, *conv]}}
