// An edit left `input_proj` behind. It is named and frozen, and the model trains.
(import 'base.libsonnet') {
  model+: { type: 'leftover_layer' },
}
