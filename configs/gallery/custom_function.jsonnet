// An autograd function that no trace can see into. That is no cause for alarm.
(import 'base.libsonnet') {
  model+: { type: 'custom_function' },
}
