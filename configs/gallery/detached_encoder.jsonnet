// A pretrained encoder is detached. Unlike its unused pooler, that is an error.
(import 'bert.libsonnet') {
  model+: { type: 'detached_encoder' },
}
