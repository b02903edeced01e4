// The gradient of `round` is zero, so the layer before it never learns. A warning says so.
(import 'base.libsonnet') {
  model+: { type: 'rounded_codes' },
}
