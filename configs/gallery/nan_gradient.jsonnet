// One row makes the gradient NaN, although the loss is finite. The run stops too.
(import 'base.libsonnet') {
  model+: { type: 'nan_gradient', rare_word: $.rare_word },
}
