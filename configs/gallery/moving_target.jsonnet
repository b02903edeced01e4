// The forward pass updates a target network, so the result depends on the ranks. A warning says so.
(import 'base.libsonnet') {
  model+: { type: 'moving_target' },
}
