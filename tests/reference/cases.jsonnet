// What `allennlp_cases.py` records: the options that the oracle lacks. AllenNLP trains `start` into an archive, scores
// that, and runs `continue`, which has no randomness. Unless a case says otherwise, `continue` builds its vocabulary
// and model again, and an initializer gives it the weights of `start`, except for those that `own` matches.

local case = {
  local this = self,
  data:: 'text.jsonl',
  reader:: { type: 'text_classification_json', tokenizer: 'whitespace' },
  own:: ['transformer_model', '_constraint_mask'],
  both:: {},
  trainer:: {},
  folder:: 'cases/%s/' % self.name,
  config:: {
    dataset_reader: this.reader,
    train_data_path: 'data/train_' + this.data,
    validation_data_path: 'data/dev_' + this.data,
    model: this.model,
    data_loader: { batch_size: 7 },
    trainer: { cuda_device: -1, run_confidence_checks: false },
  } + self.both,
  start: self.config { trainer+: { num_epochs: 2, optimizer: { type: 'adam', lr: 0.02 } } },
  old_format: false,
  evaluate: self.config.validation_data_path,
  predict: self.evaluate,
  left_out: [],
  continue: self.config {
    model+: {
      initializer: {
        regexes: [['.', { type: 'pretrained', weights_file_path: this.folder + 'start.th' }]],
        prevent_regexes: this.own,
      },
    },
    trainer+: { num_epochs: 3, optimizer: { type: 'sgd', lr: 0.05, momentum: 0.5 }, grad_norm: 5 } + this.trainer,
  },
};

local embedders(blocks) = { text_field_embedder: { token_embedders: blocks } };
local words(options={}) = embedders({ tokens: { type: 'embedding', embedding_dim: 6 } + options });
local layers(input, widths, activations) =
  { input_dim: input, num_layers: std.length(widths), hidden_dims: widths, activations: activations };
local recurrent(type, options={}) = { type: type, input_size: 6, hidden_size: 5 } + options;
local bag(width=6) = { type: 'boe', embedding_dim: width };
local classifier = case { model:: words() { type: 'basic_classifier', seq2vec_encoder: bag() } };
local only_training = classifier { evaluate: null };

local widths = std.extVar('widths');  // The hidden size of each folder in `models`.
local pretrained(name, suffix='') = { type: 'pretrained_transformer' + suffix, model_name: 'models/' + name };
local transformer(name, indexer={}, embedder={}, tokenizer={}) = case {
  reader+: { tokenizer: pretrained(name) + tokenizer, token_indexers: { tokens: pretrained(name) + indexer } },
  model:: embedders({ tokens: pretrained(name) + indexer + embedder }) {
    type: 'basic_classifier',
    namespace: 'tags',
    seq2vec_encoder: bag(widths[name]) { averaged: true },
  },
};
// AllenNLP lists the ids with each window's special tokens, and with padding.
local without_ids = { left_out: ['token_ids'] };
local bare = { add_special_tokens: false };
local cased = { tokenizer_kwargs: { do_lower_case: false } };
local snli = { data: 'snli.jsonl', reader+: { type: 'snli' } };
local boolq = { data: 'boolq.jsonl', reader+: { type: 'boolq' }, model+: { num_labels: 2 } };
local trees(options) = { data: 'trees.txt', reader+: { type: 'sst_tokens' } + options };

// Its pooler always has dropout, so training cannot be compared.
local choice(type, file, name, options={}) = case {
  data: file,
  reader: { type: type, transformer_model_name: 'models/' + name } + options,
  model:: { type: 'transformer_mc', transformer_model: 'models/' + name },
  both: { vocabulary: { type: 'empty' } },
  start+: { trainer+: { num_epochs: 1, optimizer+: { lr: 1e-3 } } },
  continue: null,
};

local tagger = case {
  data: 'BIO.conll',
  reader: { type: 'conll2003' },
  model:: words() { type: 'simple_tagger', encoder: recurrent('gru') },
  start+: { trainer+: { optimizer+: { lr: 0.06 } } },
};
local crf(options) = tagger { model+: { type: 'crf_tagger' } + options };
local weighted(strategy) =
  crf({ label_encoding: 'BIO', label_weights: { O: 0.6, 'B-PER': 1.5 }, weight_strategy: strategy });
local mismatched(name, indexer={}, embedder={}) = tagger {
  local block = pretrained(name, '_mismatched') + indexer,
  reader+: { token_indexers: { tokens: block } },
  model+: embedders({ tokens: block + embedder }) { encoder: { type: 'pass_through', input_dim: widths[name] } },
  start+: { trainer+: { optimizer+: { lr: 0.01 } } },
};

local vocabulary(options) = only_training { both: { vocabulary: options }, trainer: { num_epochs: 1 } };
local from_archive(options) = only_training {
  local archive = self.folder + 'start.tar.gz',
  continue+: {
    model: { type: 'from_archive', archive_file: archive },
    test_data_path: 'data/new_words.jsonl',
  } + options(archive),
};

local sampler(type, options) = { batch_sampler: { type: type } + options };
local schedule(block, options={}) = only_training {
  model+: { feedforward: layers(6, [5], 'tanh') },
  trainer: { num_epochs: 6, optimizer: { type: 'sgd', lr: 0.3 } + options, learning_rate_scheduler: block },
};
local groups = { parameter_groups: [[[name], {}] for name in ['_embedder', '_feedforward', '_classification']] };

local cases = {
  // Readers
  snli_bert_cased: transformer('bert', cased, tokenizer=bare + cased) + snli,
  snli_roberta_collapsed: transformer('roberta', tokenizer=bare) + snli { reader+: { collapse_labels: true } },
  boolq_bert: transformer('bert', tokenizer=bare) + boolq {
    both: { vocabulary: { type: 'from_pretrained_transformer', model_name: 'models/bert', namespace: 'tags' } },
    left_out: ['label'],  // With this vocabulary, AllenNLP calls class 0 `@@PADDING@@`.
  },
  boolq_doubled_special_tokens: transformer('roberta') + boolq,
  boolq_words: classifier + boolq,
  rte: transformer('roberta', { max_length: 512 }) {
    data: 'rte.jsonl',
    reader: { type: 'transformer_superglue_rte', transformer_model_name: 'models/roberta' },
  },
  sst_leaves: classifier { reader: {} } + trees({}),
  sst_subtrees: classifier { reader: {}, predict: null } + trees({ use_subtrees: true, granularity: '2-class' }),
  sst_pieces: transformer('distilbert') + trees({ granularity: '3-class' }),
  piqa: choice('piqa', 'piqa.jsonl', 'roberta') { predict: 'data/dev_ask_choice.jsonl' },
  swag: choice('swag', 'swag.csv', 'bert', { length_limit: 24 }),
  commonsenseqa: choice('commonsenseqa', 'qa.jsonl', 'roberta', { length_limit: 40 }),
  numbered_labels: classifier {
    reader+: {
      label_key: 'number',
      skip_label_indexing: true,
      max_sequence_length: 9,
      max_instances: 20,
      tokenizer: { type: 'character', lowercase_characters: true, start_tokens: ['<', '['], end_tokens: ['>'] },
      token_indexers: { tokens: { type: 'single_id', start_tokens: ['^'], end_tokens: ['$'] } },
    },
    model+: { num_labels: 5 },
    // A vocabulary of ours would have the indexer's two tokens.
    continue+: { vocabulary: { type: 'from_files', directory: 'cases/numbered_labels/start.tar.gz' } },
  },
  spacy: classifier { reader: { type: 'text_classification_json' }, predict: 'data/dev_ask_text.jsonl' },

  // Transformers
  windows: transformer('roberta', { max_length: 9 }, { last_layer_only: false }) + without_ids {
    continue+: {
      model+: embedders({
        tokens: pretrained('roberta') {
          max_length: 9,
          last_layer_only: false,
          override_weights_file: 'cases/windows/start.th',
          override_weights_strip_prefix: '_text_field_embedder.token_embedder_tokens.transformer_model.',
        },
      }),
    },
  },
  windows_of_pairs: transformer('bert', { max_length: 10 }, tokenizer=bare) + snli + without_ids,
  windows_mismatched: mismatched('bert', { max_length: 8 }),
  first_pieces: mismatched('roberta', { tokenizer_kwargs: { add_prefix_space: true } }, { sub_token_mode: 'first' }),
  frozen_shards: transformer('shards', embedder={ train_parameters: false, last_layer_only: false }) {
    model+: { seq2vec_encoder: { type: 'cls_pooler', embedding_dim: widths.shards, cls_is_last_token: true } },
  },

  // Embedders and encoders
  rnn_old_format: classifier {
    old_format: true,
    model+: { seq2vec_encoder: recurrent('rnn', { nonlinearity: 'relu', num_layers: 2, bidirectional: true }) },
  },
  compose: tagger {
    model+: {
      encoder: {
        type: 'compose',
        encoders: [
          { type: 'pass_through', input_dim: 6 },
          recurrent('rnn', { bias: false }),
          { type: 'feedforward', feedforward: layers(5, [7, 6], ['prelu', { type: 'elu', alpha: 0.5 }]) },
          recurrent('lstm', { num_layers: 2 }),
        ],
      },
      label_encoding: 'BIO',
      calculate_span_f1: true,
      verbose_metrics: true,
    },
  },
  positions: classifier {
    model+: {
      seq2seq_encoder: {
        type: 'pytorch_transformer',
        input_dim: 6,
        num_layers: 2,
        num_attention_heads: 2,
        feedforward_hidden_dim: 8,
        positional_encoding: 'embedding',
        positional_embedding_size: 16,
        dropout_prob: 0,
        activation: 'gelu',
      },
      regularizer: { regexes: [['norm', { type: 'l1', alpha: 0.02 }], ['weight$', 'l2']] },
    },
  },
  cnn_projections: classifier + without_ids {
    reader+: { tokenizer: 'letters_digits', token_indexers: { tokens: { token_min_padding_length: 4 } } },
    model+: words({ projection_dim: 5, padding_index: 2, scale_grad_by_freq: true }) {
      seq2vec_encoder: {
        type: 'cnn',
        embedding_dim: 5,
        num_filters: 3,
        ngram_filter_sizes: [1, 4],
        conv_layer_activation: 'tanh',
        output_dim: 4,
      },
    },
  },
  characters_lstm: tagger {
    reader+: { token_indexers: { letters: { type: 'characters', min_padding_length: 1 } } },
    model+: embedders({
      letters: {
        type: 'character_encoding',
        embedding: { embedding_dim: 6, vocab_namespace: 'token_characters' },
        encoder: recurrent('lstm', { hidden_size: 3, bidirectional: true }),
      },
    }),
    predict: 'data/dev_ask_text.jsonl',
  },
  word_vectors: classifier {
    model+: words({ pretrained_file: 'data/all_vectors.txt', trainable: false }),
    own: ['token_embedder'],
  },

  // The CRF
  crf_top_k: crf({ label_encoding: 'BIO', top_k: 3, verbose_metrics: true, feedforward: layers(5, [8], 'tanh') }),
  crf_iob1: crf({ label_encoding: 'IOB1', include_start_end_transitions: false }) { data: 'IOB1.conll' },
  crf_iob1_to_bioul: crf({ label_encoding: 'BIOUL' }) {
    data: 'IOB1.conll',
    reader+: { tag_label: 'chunk', convert_to_coding_scheme: 'BIOUL' },
  },
  crf_bmes: crf({ label_encoding: 'BMES' }) {
    data: 'BMES.txt',
    reader: { type: 'sequence_tagging', word_tag_delimiter: '/', token_delimiter: '|' },
  },
  crf_free_bmes: self.crf_bmes { model+: { constrain_crf_decoding: false } },
  crf_free_iob1: self.crf_iob1 { model+: { constrain_crf_decoding: false } },
  crf_by_tag: crf({ verbose_metrics: true }),
  crf_without_o: crf({ label_encoding: 'BIO', ignore_loss_on_o_tags: true }) {
    // AllenNLP fails on a sentence without names.
    data: 'names.conll',
  },
  crf_emission: weighted('emission'),
  crf_emission_transition: weighted('emission_transition'),
  crf_lannoy: weighted('lannoy'),

  // Vocabularies
  vocabulary_counts: vocabulary({
    min_count: { tokens: 4 },
    tokens_to_add: { tokens: ['extra', 'film'], other: ['x'] },
    oov_token: '<unk>',
    padding_token: '<pad>',
  }),
  vocabulary_size: vocabulary({ max_vocab_size: { tokens: 9 }, non_padded_namespaces: ['labels'] }) {
    both+: { datasets_for_vocab_creation: ['train'] },
  },
  vocabulary_vectors: vocabulary({
    min_count: { tokens: 12 },
    pretrained_files: { tokens: 'data/some_vectors.txt' },
    min_pretrained_embeddings: { tokens: 2 },
  }),
  vocabulary_only_vectors: vocabulary({
    pretrained_files: { tokens: 'data/some_vectors.txt' },
    only_include_pretrained_words: true,
  }),
  new_words: from_archive(function(archive) {}),
  new_words_extend: from_archive(function(archive) { vocabulary: { type: 'extend', directory: archive } }),

  // The trainer
  max_tokens: classifier {
    both: { validation_data_loader: sampler('max_tokens_sampler', { max_tokens: 20, padding_noise: 0 }) },
    predict: null,
  },
  moving_average: only_training {
    both: { test_data_path: 'data/train_text.jsonl', evaluate_on_test: true },
    trainer: { moving_average: { type: 'exponential', decay: 0.7, numerator: 2, denominator: 6 }, grad_clipping: 0.05 },
  },
  patience: only_training {
    both: { test_data_path: 'data/train_text.jsonl', evaluate_on_test: true },
    trainer: { num_epochs: 9, patience: 2, validation_metric: ['+loss', '-accuracy'], no_grad: ['bias'] },
  },
  buckets: only_training {
    both: { data_loader: sampler('bucket', { batch_size: 5, sorting_keys: ['tokens'], shuffle: false }) },
  },
  constant: schedule({ type: 'constant' }),
  exponential: schedule({ type: 'exponential', gamma: 0.7 }),
  step: schedule({ type: 'step', step_size: 2, gamma: 0.5 }),
  multi_step: schedule({ type: 'multi_step', milestones: [1, 4, 4], gamma: 0.5 }),
  cosine: schedule({ type: 'cosine', t_initial: 2, t_mul: 1.5, eta_min: 0.02, eta_mul: 0.8 }),
  noam: schedule({ type: 'noam', model_size: 6, warmup_steps: 5, factor: 2 }),
  linear: schedule({ type: 'linear_with_warmup', warmup_steps: 3, num_epochs: 4, num_steps_per_epoch: 5 }),
  polynomial: schedule({ type: 'polynomial_decay', power: 0.5, end_learning_rate: 0.1, num_epochs: 4 }),
  plateau: schedule({ type: 'reduce_on_plateau', factor: 0.5, patience: 0, cooldown: 1, min_lr: 0.05 }),
  slanted: schedule({ type: 'slanted_triangular', cut_frac: 0.3, ratio: 8, num_steps_per_epoch: 3 }),
  unfreezing: schedule(
    { type: 'slanted_triangular', cut_frac: 0.5, gradual_unfreezing: true, discriminative_fine_tuning: true },
    groups { type: 'adam', lr: 0.05, weight_decay: 0.01 }
  ),
};

{ [name]: cases[name] { name:: name } for name in std.objectFields(cases) }
