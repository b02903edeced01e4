// The probe misses the one batch that uses a head. It is frozen, and thaws in that step.
(import 'base.libsonnet') {
  model+: { type: 'rare_head', rare_word: $.rare_word },
}
