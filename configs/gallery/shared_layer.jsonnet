// One layer is used many times in two forward passes, and outside them. It trains.
(import 'base.libsonnet') {
  model+: { type: 'shared_layer' },
}
