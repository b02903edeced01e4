#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "registry/registry.h"
#include "trainer/base/api.h"
#include "trainer/text/tokenizer.h"

namespace trainer {

/// The lengths of the subsequences of a row's values, such as the number of characters of each word.
using Parts = std::optional<std::vector<int32_t>>;

/// Strings that get their ids from a namespace of the vocabulary, once there is one.
struct TRAINER_API Words {
  std::vector<std::string> values;
  std::string name_space;
  Parts parts = std::nullopt;
};

/// Integers that need no vocabulary lookup. If they are ids of a pretrained vocabulary, `words` is that vocabulary and
/// `name_space` is the namespace that it is stored under.
struct TRAINER_API Numbers {
  std::vector<int32_t> values;
  std::string name_space = {};
  std::shared_ptr<const std::vector<std::string>> words = nullptr;
  Parts parts = std::nullopt;
};

struct TRAINER_API Reals {
  std::vector<float> values;
};

/// Strings that reach the model unchanged, for its metrics and predictions.
struct TRAINER_API Verbatim {
  std::vector<std::string> values;
};

using Feature = std::variant<Words, Numbers, Reals, Verbatim>;
using Features = std::map<std::string, Feature>;

/// Turns tokens into the features that one token embedder reads.
class TRAINER_API TokenIndexer : public Component {
 public:
  static constexpr Kind kKind{"token indexer", "single_id"};
  using Factory = FactoryOf<TokenIndexer, PretrainedStore&>;

  [[nodiscard]] virtual Features index(const Tokens& tokens) const = 0;
};

using TokenIndexers = std::map<std::string, std::shared_ptr<TokenIndexer>>;

/// A reader's option `token_indexers`.
struct TRAINER_API IndexerOptions {
  std::map<std::string, Spec<TokenIndexer>> token_indexers;

  void describe(Fields& field);
  [[nodiscard]] TokenIndexers build(PretrainedStore& pretrained) const;
};

void register_token_indexers(Registry& registry);

/// One example. All instances of a file have the same features.
struct TRAINER_API Instance {
  Features features;
  std::map<std::string, int32_t> text_lengths;  ///< In tokens, by field.
  bool was_cut = false;                         ///< Whether one of its texts was truncated.

  /// Adds the features "FIELD/INDEXER/NAME", which `Batch::text` returns as one field.
  void add_text(const std::string& field, const Tokens& tokens, const TokenIndexers& indexers);
  /// The same for a list of texts, each of which is a sequence of the batch.
  void add_texts(const std::string& field, const std::vector<Tokens>& texts, const TokenIndexers& indexers);
  void add_label(const std::string& field, std::string label, std::string name_space = "labels");
};

}  // namespace trainer
