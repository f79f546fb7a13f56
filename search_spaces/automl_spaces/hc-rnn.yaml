summary: >
  Gjelsvik and Tøndel: in each cluster, simple recurrent layers of 32 and 16 nodes. Ours use tanh where theirs use
  ELU; the patches and the training ranges are ours. For features in no order, give --ordered.
transforms: []
blend: false
models:
  cluster:
    weighted: false
    local:
      network:
        transforms: [autoscale]
        blocks: [{rnn: {cell: simple, width: 32}}, {rnn: {cell: simple, width: 16, steps: 20}}]
