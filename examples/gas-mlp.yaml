summary: One of four block families to compare at an equal budget, here an MLP.
transforms: [autoscale]
blend: false
models:
  network: &family {blocks: [mlp], batch_size: 64}
portfolio:
  - views: [[autoscale]]
    models: {network: *family}
