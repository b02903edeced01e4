// The forward pass writes to a parameter, so the ranks drift apart. The run stops.
(import 'base.libsonnet') {
  model+: { type: 'drifting_centroid' },
}
