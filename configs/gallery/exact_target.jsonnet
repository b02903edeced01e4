// The target network is updated in `after_update`, and any number of ranks gives the same result.
(import 'base.libsonnet') {
  model+: { type: 'exact_target' },
}
