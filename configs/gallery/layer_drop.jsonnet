// Each batch skips different layers. It trains.
(import 'base.libsonnet') {
  model+: { type: 'layer_drop' },
}
