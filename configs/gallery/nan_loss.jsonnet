// One row makes the loss NaN. The run stops before the update, and names the operation.
(import 'base.libsonnet') {
  model+: { type: 'nan_loss', rare_word: $.rare_word },
}
