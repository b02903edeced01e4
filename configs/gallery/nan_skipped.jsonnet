// All ranks skip the step with the NaN, and training continues.
(import 'nan_loss.jsonnet') {
  trainer+: { on_non_finite: 'skip' },
}
