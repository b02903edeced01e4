// A detached teacher is declared in `no_grad`. That is no cause for alarm.
(import 'base.libsonnet') {
  model+: { type: 'frozen_teacher' },
  trainer+: { no_grad: ['^teacher'] },
}
