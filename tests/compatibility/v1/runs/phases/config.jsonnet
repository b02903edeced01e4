// Two phases, each with its own parameters and optimizer.
{
  plugins: ['gallery'],
  dataset_reader: { type: 'text_classification_json', tokenizer: 'whitespace' },
  train_data_path: 'train.jsonl',
  model: { type: 'gan', mean: 2, deviation: 0.5, discriminator: { hidden_dim: 4 } },
  data_loader: { batch_size: 4 },
  trainer: {
    num_epochs: 2,
    phases: [
      { name: 'discriminator', parameters: ['^discriminator'], optimizer: { type: 'adam', lr: 0.02, eps: 1e-3 } },
      { name: 'generator', parameters: ['^generator'], optimizer: { type: 'sgd', lr: 0.05, momentum: 0.9 } },
    ],
    checkpointer: { save_every_num_batches: 1, keep_most_recent_by_count: 1 },
  },
  distributed: { cuda_devices: [-1, -1] },
}
