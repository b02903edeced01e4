// A straight-through estimator detaches, but passes a gradient. It trains without a warning.
(import 'base.libsonnet') {
  model+: { type: 'straight_through' },
}
