// One process with accumulation. A higher loss counts as better, so the first epoch stays the best: the final weights
// are the checkpoint's best ones, the plateau lowers the rate, and patience ends the run before a fifth epoch.
{
  dataset_reader: { type: 'text_classification_json', tokenizer: 'whitespace' },
  train_data_path: 'train.jsonl',
  validation_data_path: 'validation.jsonl',
  model: {
    type: 'basic_classifier',
    text_field_embedder: { token_embedders: { tokens: { embedding_dim: 4 } } },
    seq2vec_encoder: 'boe',
  },
  data_loader: { batch_size: 4, shuffle: true },
  trainer: {
    num_epochs: 3,
    cuda_device: -1,
    num_gradient_accumulation_steps: 2,
    validation_metric: '+loss',
    patience: 3,
    optimizer: { type: 'adam', lr: 0.02, eps: 1e-3 },
    learning_rate_scheduler: { type: 'reduce_on_plateau', mode: 'max', patience: 0, factor: 0.5 },
    should_log_learning_rate: true,
    callbacks: ['tensorboard'],
    checkpointer: { save_every_num_batches: 1, keep_most_recent_by_count: 1 },
  },
}
