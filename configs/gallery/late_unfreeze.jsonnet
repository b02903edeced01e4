// After the first epoch, one module thaws and another freezes. The ranks stay equal.
(import 'base.libsonnet') {
  model+: { type: 'late_unfreeze' },
}
