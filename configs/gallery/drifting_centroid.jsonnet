// The forward pass writes to a parameter. A warning says so, and all ranks take rank 0's values.
(import 'base.libsonnet') {
  model+: { type: 'drifting_centroid' },
}
