// All ranks skip the step with the NaN, and training goes on.
(import 'nan_loss.jsonnet') {
  trainer+: { on_non_finite: 'skip' },
}
