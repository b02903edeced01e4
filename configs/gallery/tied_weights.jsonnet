// One tensor has two names. It trains without a warning.
(import 'base.libsonnet') {
  model+: { type: 'tied_weights' },
}
