// A tiny BERT from random weights. Its pooler is pruned, and its position embeddings do not learn.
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
    num_epochs: 6,
    optimizer: { type: 'adam', lr: 0.02, eps: 1e-3 },
    no_grad: ['position_embeddings'],
    unused_parameters: { pretrained: 'prune' },
  },
}
