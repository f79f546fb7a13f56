summary: >
  Kästner et al.: 40 to 120 layers in residual pairs with kernels of 15 and 5 or 10 filters, in batches of 25.
  Where the two strided pairs stand, and the range of learning rates, are ours.
anchors:
  - &pairs {resnet: {kernel: 15, filters: [5, 10], repeat: [10, 20, 30], batch_norm: true, activation: relu}}
  - &shorten {pair: true, batch_norm: true, activation: relu, reduce: stride, kernel: 15, filters: 10}
transforms: []
models:
  network:
    batch_size: 25
    blocks:
      - cnn: {<<: *shorten, stride: 5}
      - *pairs
      - cnn: {<<: *shorten, stride: 2}
      - *pairs
      - mlp: {width: 99, activation: relu, batch_norm: true, dropout: 0, repeat: 1}
