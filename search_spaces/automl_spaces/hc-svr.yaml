summary: >
  Gjelsvik and Tøndel: support vector regression with a linear, RBF or sigmoid kernel in each cluster.
  The ranges of C, epsilon and the kernel's length are ours.
transforms: []
blend: false
models: {cluster: {local: {svm: {transforms: [autoscale], inputs: spectra, components: 200, whiten: 0}}, weighted: false}}
portfolio:
  - models: {cluster: {clusters: [2, 3, 4, 6], local: {svm: {transforms: [autoscale]}}}}
