// A straight-through estimator detaches, but passes a gradient. That is no cause for alarm.
(import 'base.libsonnet') {
  model+: { type: 'straight_through' },
}
