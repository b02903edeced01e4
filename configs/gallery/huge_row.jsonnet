// One batch needs more memory than there is. Its shape is named, and the option to lower.
(import 'base.libsonnet') {
  model+: { type: 'huge_row', rare_word: $.rare_word },
}
