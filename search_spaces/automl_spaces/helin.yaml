summary: >
  Helin et al.: PLS, then one convolution, dense layers and dropout for its residuals, with either kind of shrinking.
  The paper's ranges are in a supplement that we do not have, so these are ours.
blend: false
models:
  residual:
    transforms: [[none, snv, emsc], [none, savgol]]
    linear: {pls: {components: [auto, 2, 3, 5, 8, 12, 20]}}
    nonlinear:
      network:
        transforms: [[autoscale, none]]
        blocks: [{cnn: {pair: false, reduce: stride}}, {mlp: {batch_norm: false}}]
portfolio:
  - views: [[snv], [savgol], []]
    models:
      residual:
        linear: {pls: {components: [auto, 3]}}
        nonlinear: {network: {transforms: [autoscale], blocks: [cnn, {mlp: {width: 32}}]}}
        loss: [mse, ce]
