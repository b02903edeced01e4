// The decoder's result is detached, so it receives no gradient. The run stops before step 1.
// `cut` can also be 'data', 'no_grad', 'argmax' or 'cast'; 'none' fixes it.
(import 'base.libsonnet') {
  model+: {
    type: 'detached_decoder',
    decoder: { hidden_dim: 32 },
    cut: 'detach',
  },
}
