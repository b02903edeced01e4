#include "trainer/diagnosis/replicas.h"

#include "tests/support/scratch.h"

namespace trainer::test {
namespace {

struct Start {
  Json config = {{"trainer", {{"num_epochs", 3}}}};
  Strings labels = {"a", "b"};
  int32_t last_token = 5;

  [[nodiscard]] Json inventory() const {
    Vocabulary vocabulary;
    for (const std::string& label : labels) vocabulary.add("labels", label);
    Dataset dataset("data");
    Instance instance;
    instance.features = {{"tokens", Numbers{{4, last_token}}}};
    dataset.add(instance, 1);
    Inventory inventory;
    inventory.add_config(config);
    inventory.add_vocabulary(vocabulary);
    inventory.add_dataset("training", dataset);
    return inventory.entries();
  }
};

}  // namespace

TEST_CASE("the rank that starts from another config, vocabulary or data is named") {
  const Json usual = Start().inventory();
  CHECK_FALSE(find_disagreement({usual, usual, usual}));

  const auto [odd, note] = GENERATE(table<Start, std::string>({
      {Start{.config = {{"trainer", {{"num_epochs", 4}}}}},
       "the config's `trainer.num_epochs` is 3 on rank 1, but 4 on rank 0"},
      {Start{.labels = {"b", "a"}}, "the vocabulary's `labels` is 2 entries"},
      {Start{.last_token = 6}, "the training data is 1 row"},
  }));
  const Diagnostic diagnostic = find_disagreement({odd.inventory(), usual, usual}).value_or(Diagnostic());
  CHECK(diagnostic.code == Code::ranks_disagree);
  CHECK(diagnostic.ranks == std::vector{0});
  REQUIRE(diagnostic.notes.size() == 1);
  CHECK_THAT(diagnostic.notes[0], ContainsSubstring(note));
}

}  // namespace trainer::test
