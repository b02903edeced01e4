// The cross-entropy is given probabilities, and the model learns badly. A warning says so.
(import 'base.libsonnet') {
  model+: { type: 'softmax_twice' },
}
