// A BiLSTM-CRF with a character CNN, in the sizes of AllenNLP's own NER config. Both trainers run this file.
{
  dataset_reader: {
    type: 'conll2003',
    token_indexers: {
      tokens: { type: 'single_id', lowercase_tokens: true },
      token_characters: { type: 'characters', min_padding_length: 3 },
    },
  },
  train_data_path: std.extVar('TAGGED_FILE'),
  model: {
    type: 'crf_tagger',
    label_encoding: 'BIO',
    dropout: 0.5,
    text_field_embedder: {
      token_embedders: {
        tokens: { type: 'embedding', embedding_dim: 50 },
        token_characters: {
          type: 'character_encoding',
          embedding: { embedding_dim: 16, vocab_namespace: 'token_characters' },
          encoder: { type: 'cnn', embedding_dim: 16, num_filters: 128, ngram_filter_sizes: [3] },
        },
      },
    },
    encoder: { type: 'lstm', input_size: 178, hidden_size: 200, num_layers: 2, dropout: 0.5, bidirectional: true },
  },
  data_loader: { batch_sampler: { type: 'bucket', batch_size: 64 } },
  trainer: { num_epochs: 1, cuda_device: -1, optimizer: { type: 'adam' }, grad_norm: 5.0, run_confidence_checks: false },
}
