// Each rank has its own batch normalization statistics. The second metric, `buffer_spread`, measures how they differ.
{
  plugins: ['gallery'],
  dataset_reader: { type: 'text_classification_json', tokenizer: 'whitespace' },
  train_data_path: 'train.jsonl',
  validation_data_path: 'validation.jsonl',
  model: { type: 'batchnorm_twice', text_field_embedder: { token_embedders: { tokens: { embedding_dim: 4 } } } },
  data_loader: { batch_size: 6, shuffle: true },
  trainer: {
    num_epochs: 2,
    optimizer: { type: 'adam', lr: 0.02, eps: 1e-3 },
    checkpointer: { save_every_num_batches: 1, keep_most_recent_by_count: 1 },
  },
  distributed: { cuda_devices: [-1, -1], broadcast_buffers: false },
}
