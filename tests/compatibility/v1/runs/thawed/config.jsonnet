// The probe misses the one row that uses `rare_head`. The head thaws in the first epoch, so it has had fewer
// updates than the other parameters. That row comes again after the stop.
{
  plugins: ['gallery'],
  dataset_reader: { type: 'text_classification_json', tokenizer: 'whitespace' },
  train_data_path: 'train.jsonl',
  validation_data_path: 'validation.jsonl',
  model: {
    type: 'rare_head',
    rare_word: 'rare',
    text_field_embedder: { token_embedders: { tokens: { embedding_dim: 4 } } },
  },
  data_loader: { batch_size: 2 },
  trainer: {
    num_epochs: 2,
    optimizer: { type: 'adam', lr: 0.02, eps: 1e-3 },
    checkpointer: { save_every_num_batches: 1, keep_most_recent_by_count: 1 },
  },
  distributed: { cuda_devices: [-1, -1] },
}
