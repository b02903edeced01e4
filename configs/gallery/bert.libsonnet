// The same with a tiny BERT whose pieces are single characters. It has random weights, so that nothing is downloaded.
local transformer = { type: 'pretrained_transformer', model_name: 'configs/gallery/tiny_bert' };

(import 'base.libsonnet') {
  dataset_reader+: { tokenizer: transformer { max_length: 64 }, token_indexers: { tokens: transformer } },
  model: {
    text_field_embedder: {
      token_embedders: {
        tokens: transformer { load_weights: false },
      },
    },
  },
  trainer+: { num_epochs: 8, optimizer+: { lr: 0.003 } },
}
