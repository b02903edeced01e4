#include "reader_options.h"

#include <format>

namespace trainer::rewrite {
namespace {

void check_super_mode(const ReaderOptions& reader) {
  const Place model = reader.place.root() / "model";
  const Place own = reader.place / "super_mode";
  if ((model / "type").value() != "rewrite" || !own.is_valid()) return;
  const Json theirs = (model / "super_mode").given() ? (model / "super_mode").value() : Json("before");
  for (const std::string& other : super_mode_names()) {
    if (theirs != other || other == reader.super_mode) continue;
    own.report(own.diagnose(Code::conflicting_options,
                            std::format("the reader's `super_mode` is `{}`, but the model's is `{}`", reader.super_mode,
                                        other))
                   .with_help("give both the same value"));
  }
}

void check_embedder(const ReaderOptions& reader) {
  const Place own = reader.place / "use_bert";
  if (!own.is_valid()) return;
  const Json embedders = reader.embedders().value();
  if (embedders.is_object() && (embedders.size() != 1 || !embedders.contains(reader.indexer_key()))) {
    own.report(own.diagnose(Code::conflicting_options,
                            std::format("with `use_bert: {}`, `{}` must have the one key `{}`", reader.use_bert,
                                        reader.embedders().path(), reader.indexer_key()))
                   .with_help("the key is `bert` with `use_bert`, and `tokens` without"));
  } else if (reader.use_bert && !reader.bert_name().value().is_string()) {
    own.report(own.diagnose(Code::conflicting_options,
                            std::format("`use_bert` needs a model's name in `{}`", reader.bert_name().path()))
                   .with_help("give that embedder the type `pretrained_transformer` and a `model_name`"));
  }
}

}  // namespace

void ReaderOptions::describe(Fields& field) {
  field("super_mode", super_mode, "On which side of a token insertions are marked. The model's must be the same.")
      .one_of(super_mode_names());
  field("joint_encoding", joint_encoding, "Encodes the context and the current turn as one sequence.");
  field("use_bert", use_bert, "Indexes word pieces for the model's embedder `bert`, instead of words for `tokens`.");
  field("extra_stop_words", extra_stop_words,
        "Words that can always be copied. With any, an edit may also copy several pieces of the context.");
  field("enable_unparse", enable_unparse,
        "If false, an example that deletes words without replacing them gets no edits.");
  field("label_columns", label_columns, "`searched` may put an edit at another occurrence of its words, as published.")
      .one_of({"aligned", "searched"});
  field("loading_ratio", loading_ratio, "Reads only this leading fraction of `train_data_path`.").above(0).at_most(1);
  field.ignored("language", "the word pieces are those of the model's embedder `bert`",
                "remove it; that embedder's `model_name` chooses the language");
  for (const char* key : {"load_cache", "save_cache"}) field.ignored(key, "the reader keeps no cache", "remove it");
  field.ignored("word_level", "the text is always split at white space", "remove it");
}

void ReaderOptions::check() const {
  check_super_mode(*this);
  check_embedder(*this);
}

LabelRules ReaderOptions::label_rules() const {
  return {.mode = super_mode_named(super_mode),
          .copies_all_pieces = !extra_stop_words.empty(),
          .allows_deletions = enable_unparse,
          .searches_columns = label_columns == "searched"};
}

}  // namespace trainer::rewrite
