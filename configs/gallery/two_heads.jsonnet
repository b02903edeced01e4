// Both heads run, but a batch has labels for one. It trains without a warning.
(import 'base.libsonnet') {
  model+: { type: 'two_heads' },
}
