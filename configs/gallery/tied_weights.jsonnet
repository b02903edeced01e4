// One tensor has two names. That is no cause for alarm.
(import 'base.libsonnet') {
  model+: { type: 'tied_weights' },
}
