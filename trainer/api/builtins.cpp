#include "trainer/api/builtins.h"

#include "trainer/data/reader.h"
#include "trainer/experiment/saved_model.h"
#include "trainer/nn/activations.h"
#include "trainer/nn/embedders.h"
#include "trainer/nn/encoders.h"
#include "trainer/transformers/bert_pooler.h"

namespace trainer {
namespace {

/// The types of AllenNLP 2.10 and `allennlp-models` that are not supported.
void register_unsupported_types(Registry& registry) {
  const auto unsupported = [&](const Kind& kind, std::string_view names) {
    registry.add_unsupported(kind, split_at_spaces(names));
  };
  unsupported(
      Model::kKind,
      "bart bcn bidaf bidaf-ensemble bidirectional-language-model biaffine_parser bimpm composed_seq2seq "
      "constituency_parser copynet_seq2seq coref decomposable_attention dialog_qa esim graph_parser language_model "
      "masked_language_model multitask naqanet next_token_lm nlvr2 nlvr2_from_huggingface qanet rc-qanet "
      "simple_seq2seq srl srl_bert t5 transformer_classification_tt transformer_mc_tt transformer_qa ve_vilbert "
      "ve_vilbert_from_huggingface vilbert_ir vilbert_ir_from_huggingface vision_model vqa_vilbert "
      "vqa_vilbert_from_huggingface");
  unsupported(
      DatasetReader::kKind,
      "babi ccgbank cnn_dm commonsenseqa_tt conll2000 copynet_seq2seq coref drop fake flickr30k gqa interleaving "
      "masked_language_modeling multitask multitask_shim next_token_lm nlvr2 ontonotes_ner piqa_tt preco ptb_trees "
      "qangaroo quac quora_paraphrase semantic_dependencies seq2seq sharded simple_language_modeling squad squad1 "
      "squad2 srl superglue_record swag_tt transformer_squad triviaqa universal_dependencies vgqa visual-entailment "
      "vqav2 winobias");
  unsupported(TokenIndexer::kKind, "elmo_characters spacy");
  unsupported(
      TokenEmbedder::kKind,
      "bag_of_word_counts bidirectional_lm_token_embedder elmo_token_embedder empty language_model_token_embedder "
      "pass_through");
  unsupported(Seq2SeqEncoder::kKind,
              "alternating_lstm augmented_lstm bart_encoder bidirectional_language_model_transformer gated-cnn-encoder "
              "multi_head_self_attention qanet_encoder stacked_bidirectional_lstm stacked_self_attention");
  unsupported(Seq2VecEncoder::kKind, "alternating_lstm augmented_lstm cnn-highway stacked_bidirectional_lstm");
  unsupported(Optimizer::kKind, "adamax averaged_sgd huggingface_adafactor multi sparse_adam");
  unsupported(Scheduler::kKind, "combined constant_with_warmup cosine_hard_restarts_with_warmup cosine_with_warmup");
  unsupported(
      Callback::kKind,
      "confidence_checks console_logger mixed_precision_backward null sanity_checks track_epoch_callback wandb");
}

}  // namespace

Registry builtin_registry() {
  Registry registry;
  for (const auto add : {register_tokenizers,
                         register_vocabulary_sources,
                         register_token_indexers,
                         register_classification_readers,
                         register_sentiment_tree_reader,
                         register_pair_readers,
                         register_choice_readers,
                         register_tagging_readers,
                         register_entity_reader,
                         register_batch_samplers,
                         register_metrics,
                         register_embeddings,
                         register_bert_backbones,
                         register_deberta,
                         register_modernbert,
                         register_mpnet,
                         register_transformer_embedders,
                         register_text_field_embedders,
                         register_poolers,
                         register_bert_pooler,
                         register_sentence_pooler,
                         register_cnn,
                         register_recurrent_encoders,
                         register_sequence_encoders,
                         register_transformer_encoder,
                         register_activations,
                         register_initializers,
                         register_regularizers,
                         register_basic_classifier,
                         register_simple_tagger,
                         register_crf_tagger,
                         register_transformer_mc,
                         register_pretrained_models,
                         register_from_archive,
                         register_optimizers,
                         register_adaptive_optimizers,
                         register_step_schedulers,
                         register_epoch_schedulers,
                         register_callbacks,
                         register_tensorboard,
                         register_mlflow,
                         register_unsupported_types}) {
    add(registry);
  }
  return registry;
}

}  // namespace trainer
