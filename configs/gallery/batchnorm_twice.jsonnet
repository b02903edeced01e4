// Batch normalization runs twice before one backward pass. It trains.
(import 'base.libsonnet') {
  model+: { type: 'batchnorm_twice' },
}
