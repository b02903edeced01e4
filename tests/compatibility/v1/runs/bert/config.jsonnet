// Two ranks, Adam, a moving average, a schedule, two metrics, and a pooler that is frozen because it is unused.
local transformer = { type: 'pretrained_transformer', model_name: 'bert' };

{
  dataset_reader: { type: 'text_classification_json', tokenizer: transformer, token_indexers: { tokens: transformer } },
  train_data_path: 'train.jsonl',
  validation_data_path: 'validation.jsonl',
  model: {
    type: 'basic_classifier',
    text_field_embedder: { token_embedders: { tokens: transformer { load_weights: false } } },
    seq2vec_encoder: 'cls_pooler',
    metrics: ['fbeta_verbose'],
  },
  data_loader: { batch_size: 4, shuffle: true },
  trainer: {
    num_epochs: 3,
    optimizer: { type: 'adam', lr: 0.02, eps: 1e-3 },
    learning_rate_scheduler: { type: 'linear_with_warmup', warmup_steps: 3, num_epochs: 8 },
    moving_average: { decay: 0.9 },
    grad_norm: 1,
    checkpointer: { save_every_num_batches: 1, keep_most_recent_by_count: 1 },
  },
  distributed: { cuda_devices: [-1, -1] },
}
