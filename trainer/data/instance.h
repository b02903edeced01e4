#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "registry/registry.h"
#include "trainer/text/tokenizer.h"

namespace trainer {

/// Strings that get their ids from a namespace of the vocabulary, once there is one.
struct Words {
  std::vector<std::string> values;
  std::string name_space;
};

/// Numbers that are final. Ids from a pretrained vocabulary come with its `words`, for the namespace `name_space`.
struct Numbers {
  std::vector<int32_t> values;
  std::string name_space = {};
  std::shared_ptr<const std::vector<std::string>> words = nullptr;
};

using Feature = std::variant<Words, Numbers>;
using Features = std::map<std::string, Feature>;

/// Turns tokens into the features that one token embedder reads.
class TokenIndexer : public Component {
 public:
  static constexpr Kind kKind{"token indexer", "single_id"};
  using Factory = FactoryOf<TokenIndexer, PretrainedStore&>;

  [[nodiscard]] virtual Features index(const Tokens& tokens) const = 0;
};

using TokenIndexers = std::map<std::string, std::shared_ptr<TokenIndexer>>;

void register_token_indexers(Registry& registry);

/// One example. All instances of a file have the same features.
struct Instance {
  Features features;

  /// Adds the features "FIELD/INDEXER/NAME", which `Batch::text` gathers again.
  void add_text(const std::string& field, const Tokens& tokens, const TokenIndexers& indexers);
  void add_label(const std::string& field, std::string label, std::string name_space = "labels");
};

}  // namespace trainer
