// A detached teacher is declared in `no_grad`. It trains without a warning.
(import 'base.libsonnet') {
  model+: { type: 'frozen_teacher' },
  trainer+: { no_grad: ['^teacher'] },
}
