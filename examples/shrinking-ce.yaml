summary: CE-shrinking of PLS-LDA with a 2-D network, for images.
transforms: []
blend: false
models:
  residual: &hybrid
    loss: ce
    linear: {pls: {components: 20}}
    nonlinear:
      network:
        blocks: [{conv2d: {kernel: 5, stride: 2}}, {conv2d: {filters: 32, stride: 2}}, {mlp: {width: 128, activation: relu, dropout: 0.1}}]
        batch_size: 64
portfolio:
  - models: {residual: *hybrid}
