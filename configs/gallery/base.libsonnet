// What the gallery's cases share. Run them from the repository's root.
{
  plugins: ['gallery'],
  dataset_reader: {
    type: 'text_classification_csv',
    token_indexers: { tokens: { type: 'single_id', lowercase_tokens: true } },
  },
  train_data_path: 'configs/quickstart/train.csv',
  validation_data_path: 'configs/quickstart/validation.csv',
  model: {
    text_field_embedder: { token_embedders: { tokens: { type: 'embedding', embedding_dim: 16 } } },
  },
  data_loader: { batch_size: 8 },
  trainer: {
    num_epochs: 3,
    optimizer: { type: 'adam', lr: 0.01 },
  },
  distributed: { cuda_devices: [-1, -1] },

  // It occurs in one row only: in a batch of rank 1 that the probe does not see.
  rare_word:: 'outstanding',
}
