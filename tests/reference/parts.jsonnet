// The config blocks that `allennlp_parts.py` computes. An initializer fills a tensor of its `shape`.

local with_defaults(types) = [{ type: name } for name in types];

{
  activations: with_defaults([
    'linear', 'relu', 'relu6', 'tanh', 'sigmoid', 'log_sigmoid', 'selu', 'mish', 'swish', 'softsign', 'tanhshrink',
    'gelu', 'gelu_new', 'gelu_fast', 'elu', 'leaky_relu', 'softshrink', 'hardtanh', 'softplus', 'prelu',
  ]) + [
    { type: 'elu', alpha: 0.3 },
    { type: 'leaky_relu', negative_slope: 0.2 },
    { type: 'softshrink', lambd: 2 },
    { type: 'hardtanh', min_val: -2, max_val: 3 },
    { type: 'softplus', beta: 0.5, threshold: 2 },
    { type: 'threshold', threshold: 1, value: -3 },
    { type: 'prelu', init: 0.6 },
  ],

  local initializers = with_defaults([
    'normal', 'uniform', 'zero', 'eye', 'xavier_normal', 'xavier_uniform', 'orthogonal', 'kaiming_normal',
    'kaiming_uniform', 'uniform_unit_scaling',
  ]) + [
    { type: 'normal', mean: 1, std: 2 },
    { type: 'uniform', a: -2, b: 3 },
    { type: 'constant', val: 0.5 },
    { type: 'xavier_normal', gain: 2, shape: [4, 3, 5] },
    { type: 'xavier_uniform', gain: 2 },
    { type: 'orthogonal', gain: 2, shape: [5, 9] },
    { type: 'block_orthogonal', split_sizes: [6, 4], gain: 2 },
    { type: 'kaiming_normal', a: 0.5, mode: 'fan_out', shape: [4, 3, 5] },
    { type: 'kaiming_uniform', nonlinearity: 'tanh' },
    { type: 'uniform_unit_scaling', nonlinearity: 'relu', shape: [4, 3, 5] },
    { type: 'sparse', sparsity: 0.3 },
    { type: 'dirac', shape: [4, 3, 5] },
    { type: 'lstm_hidden_bias', shape: [12] },
  ],
  initializers: [{ shape: [12, 8] } + block for block in initializers],
}
