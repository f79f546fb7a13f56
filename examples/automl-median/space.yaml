summary: The example's base alone and in a hybrid, and its block in a network.
models: [median, residual, network]
portfolio:
  - views: [[snv]]
    models:
      - median
      - residual: {linear: median}
      - network: {blocks: [cnn, squeeze, mlp], epochs: 20}
