// The forward pass throws on one rank. Its step and rows are named.
(import 'base.libsonnet') {
  model+: { type: 'bad_row', rare_word: $.rare_word },
}
