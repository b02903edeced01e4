#include "trainer/run/data_fingerprint.h"
#include "tests/support/scratch.h"

namespace trainer::test {
namespace {

Datasets one_row_with(const Features& features) {
  Datasets data;
  data.vocabulary.add("labels", "a");
  const auto dataset = std::make_shared<Dataset>("data");
  dataset->add({features, {}}, 1);
  data.train = dataset;
  return data;
}

}  // namespace

TEST_CASE("a new column or namespace leaves a stored fingerprint valid, and changed content does not") {
  const Features features = {{"tokens", Numbers{{4, 5}}}, {"words", Verbatim{{"x", "y"}}}};
  const Json current = data_fingerprint(one_row_with(features));
  // As version 1 describes that row.
  const Json version_1 = {{"the training data", "1 row with the hash a467edbb954643fa"},
                          {"the vocabulary's `labels`", "1 entries with the hash af63dc4c8601ec8c"}};
  const int version = GENERATE(1, 2);
  const auto changes_with = [&](const std::string& column, const Feature& feature) {
    Features changed = features;
    changed.insert_or_assign(column, feature);
    Datasets data = one_row_with(changed);
    data.vocabulary.add("new_labels", "b");
    return data_changes(version == 1 ? version_1 : current, version, data);
  };
  CHECK(changes_with("tokens", Numbers{{4, 5}}).empty());
  CHECK(changes_with("offsets", Numbers{{0, 2}}).empty());
  CHECK(changes_with("tokens", Numbers{{4, 6}}).size() == 1);
  CHECK(changes_with("words", Verbatim{{"x", "z"}}).size() == 1);
  CHECK(changes_with("words", Verbatim{{"xy"}}).size() == 1);
}

TEST_CASE("a column's checksum is the one that checkpoints hold") {
  const Datasets data = one_row_with({{"tokens", Numbers{{4, 5}}}, {"words", Verbatim{{"x", "y"}}}});
  CHECK(data.train->checksums() ==
        std::map<std::string, uint64_t>{{"tokens", 0x6415B5EED08C339C}, {"words", 0x63B616638AE80DEA}});
}

}  // namespace trainer::test
