// An autograd function that no trace can see into. It trains without a warning.
(import 'base.libsonnet') {
  model+: { type: 'custom_function' },
}
