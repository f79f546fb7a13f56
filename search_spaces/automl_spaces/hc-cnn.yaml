summary: >
  Gjelsvik and Tøndel: in each cluster, five filters of width 11 with ELU and max pooling.
  The pool's width and the training ranges are ours. For features in no order, as in their simulation, give --ordered.
transforms: []
blend: false
models:
  cluster:
    weighted: false
    local:
      network:
        transforms: [autoscale]
        blocks: [{cnn: {filters: 5, kernel: 11, activation: elu, reduce: max, stride: 2, pair: false, batch_norm: false}}]
