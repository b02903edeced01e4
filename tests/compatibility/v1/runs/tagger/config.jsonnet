// The data has each word verbatim, and the number of its pieces. The model has a pruned pooler and span metrics.
local transformer = { type: 'pretrained_transformer_mismatched', model_name: 'bert' };

{
  dataset_reader: { type: 'sequence_tagging', word_tag_delimiter: '/', token_indexers: { tokens: transformer } },
  train_data_path: 'train.txt',
  validation_data_path: 'validation.txt',
  model: {
    type: 'crf_tagger',
    text_field_embedder: { token_embedders: { tokens: transformer { load_weights: false } } },
    encoder: 'pass_through',
    label_encoding: 'BIO',
  },
  data_loader: { batch_sampler: { type: 'bucket', batch_size: 2 } },
  trainer: {
    num_epochs: 2,
    optimizer: { type: 'adamw', lr: 0.02, eps: 1e-3 },
    unused_parameters: { pretrained: 'prune' },
    checkpointer: { save_every_num_batches: 1, keep_most_recent_by_count: 1 },
  },
  distributed: { cuda_devices: [-1, -1] },
}
