// A BiLSTM-CRF on words and characters.
{
  dataset_reader: {
    type: 'conll',
    convert_to_coding_scheme: 'BIOUL',
    token_indexers: { tokens: { lowercase_tokens: true }, token_characters: 'characters' },
  },
  train_data_path: 'train.conll',
  validation_data_path: 'validation.conll',
  model: {
    type: 'crf_tagger',
    text_field_embedder: {
      token_embedders: {
        tokens: { embedding_dim: 4 },
        token_characters: {
          type: 'character_encoding',
          embedding: { embedding_dim: 3, vocab_namespace: 'token_characters' },
          encoder: { type: 'cnn', num_filters: 3, ngram_filter_sizes: [2] },
        },
      },
    },
    encoder: { type: 'lstm', hidden_size: 4, bidirectional: true },
    label_encoding: 'BIOUL',
  },
  data_loader: { batch_size: 4, shuffle: true },
  trainer: {
    num_epochs: 5,
    optimizer: { type: 'adam', lr: 0.02, eps: 1e-3 },
  },
}
