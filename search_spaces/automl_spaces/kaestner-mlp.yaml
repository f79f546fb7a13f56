summary: >
  Kästner et al.: funnels of 3 to 13 dense layers, the first 0.05 to 1.1 times as wide as their 990 channels, in
  batches of 25. The taper and the range of learning rates are ours.
transforms: []
models:
  network:
    batch_size: 25
    blocks:
      - mlp: {width: {low: 50, high: 1090, log: true}, repeat: {low: 3, high: 13}, taper: [0.05, 0.2], activation: relu, batch_norm: true, dropout: 0}
