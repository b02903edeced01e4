// Both heads run, but a batch has labels for one. That is no cause for alarm.
(import 'base.libsonnet') {
  model+: { type: 'two_heads' },
}
