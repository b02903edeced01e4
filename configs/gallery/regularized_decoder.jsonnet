// A regularizer gives the detached decoder a gradient, which must not hide the cut.
(import 'detached_decoder.jsonnet') {
  model+: { regularizer: { regexes: [['.', { type: 'l2', alpha: 1e-4 }]] } },
}
