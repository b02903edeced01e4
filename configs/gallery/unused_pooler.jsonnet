// BERT's pooler is never used. It is frozen, with a note, and the model trains.
(import 'bert.libsonnet') {
  model+: { type: 'basic_classifier', seq2vec_encoder: 'cls_pooler' },
}
