#include "trainer/data/instance.h"

#include <format>

namespace trainer {

void Instance::add_text(const std::string& field, const Tokens& tokens, const TokenIndexers& indexers) {
  for (const auto& [key, indexer] : indexers) {
    for (auto& [name, feature] : indexer->index(tokens)) {
      features[std::format("{}/{}/{}", field, key, name)] = std::move(feature);
    }
  }
}

void Instance::add_label(const std::string& field, std::string label, std::string name_space) {
  features[field] = Words{{std::move(label)}, std::move(name_space)};
}

}  // namespace trainer
