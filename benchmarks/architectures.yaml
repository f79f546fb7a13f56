summary: 1,084 small architectures, for comparing drivers.
transforms: [snv, {autoscale: {power: 1}}]
models:
  network: {learning_rate: 0.005, weight_decay: 0.01, batch_size: 32, augment: 0, seeds: 1}
blocks:
  depth: {low: 1, high: 3}
  each:
    cnn: {filters: {low: 2, high: 14, step: 4}, kernel: 5, stride: 4, reduce: stride, pair: false, batch_norm: false, activation: elu}
    mlp: {width: {low: 10, high: 90, step: 20}, activation: elu, batch_norm: false, dropout: 0, repeat: 1}
    highway: {width: {low: 10, high: 70, step: 30}, repeat: 1, activation: relu}
