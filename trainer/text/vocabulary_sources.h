#pragma once

#include "registry/registry.h"
#include "trainer/base/api.h"
#include "trainer/io/pretrained.h"
#include "trainer/text/vocabulary.h"

namespace trainer {

/// The `vocabulary` block.
class TRAINER_API VocabularySource : public Component {
 public:
  static constexpr Kind kKind{"vocabulary", "from_instances"};
  using Factory = FactoryOf<VocabularySource>;

  /// `counter` has the words of the data.
  [[nodiscard]] virtual Vocabulary make(const VocabularyCounter& counter, PretrainedStore& pretrained) const = 0;
};

void register_vocabulary_sources(Registry& registry);

}  // namespace trainer
