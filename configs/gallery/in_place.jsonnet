// The model overwrites a tensor that its gradient needs. Both operations are named.
(import 'base.libsonnet') {
  model+: { type: 'in_place' },
}
