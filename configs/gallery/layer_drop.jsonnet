// Each batch skips other layers. It trains.
(import 'base.libsonnet') {
  model+: { type: 'layer_drop' },
}
