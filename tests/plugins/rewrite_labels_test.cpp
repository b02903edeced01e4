// The `rewrite` plugin's reader, decoding and scores.

#include <fmt/format.h>

#include "plugins/rewrite/edits.h"
#include "plugins/rewrite/text_scores.h"
#include "tests/plugins/rewriting.h"

namespace trainer::test {
namespace {

using rewrite::EditOrder;
using rewrite::SuperMode;

rewrite::Grid true_grid(const Dataset& dataset, size_t row = 0) {
  rewrite::Grid grid(dialogue_field(dataset, "context", row), dialogue_field(dataset, "current", row));
  const auto cells = dataset.columns().at("grid").row(row);
  if (cells.size() != grid.cells.size()) FAIL("the grid does not have a cell for each pair");
  grid.cells.assign(cells.begin(), cells.end());
  return grid;
}

/// "ROW,COLUMN=CLASS" for each edit of the first row.
std::string marked_cells(const Dataset& dataset) {
  const rewrite::Grid grid = true_grid(dataset);
  Strings cells;
  for (size_t i = 0; i < grid.cells.size(); ++i) {
    if (grid.cells[i] != 0) cells.push_back(fmt::format("{},{}={}", i / grid.columns, i % grid.columns, grid.cells[i]));
  }
  return join(cells, " ");
}

Strings decoded_truth(const Dataset& dataset, EditOrder order, SuperMode mode = SuperMode::before, size_t row = 0) {
  return rewrite::apply_edits(true_grid(dataset, row), dialogue_field(dataset, "context", row),
                              dialogue_field(dataset, "current", row), mode, order);
}

/// The scores of the true grids, or without an `order` of the unchanged turns.
Scores untrained_scores(const Dataset& dataset, std::optional<EditOrder> order) {
  rewrite::Totals totals;
  for (size_t row = 0; row < dataset.size(); ++row) {
    const Strings current = dialogue_field(dataset, "current", row);
    const Strings prediction = order ? decoded_truth(dataset, *order, SuperMode::before, row) : current;
    for (const auto& [name, value] : rewrite::totals_of(current, prediction, dialogue_field(dataset, "target", row))) {
      totals[name] += value;
    }
  }
  return rewrite::text_scores(totals);
}

std::string headline_of(const Scores& scores) {
  Strings parts;
  for (const char* name : {"EM", "F1", "F2", "F3", "BLEU4", "ROUGE"}) {
    parts.push_back(fmt::format("{:.4f}", scores.at(name)));
  }
  return join(parts, " ");
}

/// The numbers of examples, of cells, and of those that replace and insert.
std::vector<int64_t> cell_counts(const Dataset& dataset) {
  const std::vector<int32_t>& cells = dataset.columns().at("grid").values;
  return {std::ssize(dataset), std::ssize(cells), std::ranges::count(cells, 1), std::ranges::count(cells, 2)};
}

}  // namespace

TEST_CASE("rewrite: the reader marks the cells that the published code marks") {
  const auto [line, cells] = GENERATE(table<std::string, std::string>({
      {kLampDialogue, "4,3=1 5,3=1 6,3=1"},
      {kMarsDialogue, "0,4=2 6,4=2"},
      {"ann met bob\t\tdid he like her\t\tdid bob like ann", "3,3=1 5,1=1"},
      {kAnnDialogue, "3,3=1 5,1=1 6,1=1"},
  }));
  const std::string columns = GENERATE("label_columns: 'aligned'", "label_columns: 'searched'");
  const Dataset dataset = Rewriting(kOfAndThe + columns).read({"data", line});
  CHECK(marked_cells(dataset) == cells);
  CHECK(decoded_truth(dataset, EditOrder::by_column) == dialogue_field(dataset, "target"));
}

TEST_CASE("rewrite: the published code's bugs are reproduced only on request") {
  const Dataset ann = Rewriting(kOfAndThe).read({"data", kAnnDialogue});
  CHECK(join(decoded_truth(ann, EditOrder::published), " ") == "did bob ray ann her");

  const TextFile repeated{"data", "tea\t\tit is it\t\ttea is it"};
  CHECK(marked_cells(Rewriting("").read(repeated)) == "0,0=1");
  CHECK(marked_cells(Rewriting("label_columns: 'searched'").read(repeated)) == "0,2=1");

  const Dataset pieces = Rewriting(kOfAndThe).read({"data", "a red hat\t\tsell it now\t\tsell the hat now"});
  CHECK(join(decoded_truth(pieces, EditOrder::by_column), " ") == "sell the hat now");
  CHECK(join(decoded_truth(pieces, EditOrder::published), " ") == "sell the now");
}

TEST_CASE("rewrite: each super_mode is labelled, decoded and learned from") {
  const auto [name, cells] = GENERATE(table<std::string, std::string>(
      {{"before", "0,4=2 6,4=2"}, {"after", "0,3=2 6,3=2"}, {"both", "0,3=3 0,4=2 6,3=3 6,4=2"}}));
  const std::string option = "super_mode: '" + name + "',";
  Rewriting rewriting(kOfAndThe + option, option + "loss_weights: [1, 10, 100]");
  const Dataset dataset = rewriting.read({"data", kMarsDialogue});
  CHECK(marked_cells(dataset) == cells);
  CHECK(decoded_truth(dataset, EditOrder::by_column, rewrite::super_mode_named(name)) ==
        dialogue_field(dataset, "target"));
  const Output output = run_forward(*rewriting.model(), Batch(dataset, {0}, torch::kCPU));
  CHECK(output.tensors.at("logits").size(1) == (name == "both" ? 4 : 3));
  CHECK(output.weight == (name == "both" ? 56 + 400 : 58 + 200));
}

TEST_CASE("rewrite: a ragged region is one edit, without separators") {
  const Strings context = {"a", "[SEP]", "b", "c"};
  const Strings current = {"x", "y", "z"};
  const auto decoded = [&](const std::vector<int32_t>& cells) {
    rewrite::Grid grid(context, current);
    grid.cells = cells;
    return join(rewrite::apply_edits(grid, context, current, SuperMode::before, EditOrder::by_column), " ");
  };
  CHECK(decoded({1, 0, 1, 0, 1, 0, 1, 0, 0, 1, 1, 0, 0, 0, 0, 0}) == "a b");
  CHECK(decoded({0, 0, 0, 0, 0, 0, 0, 0, 0, 2, 0, 0, 2, 0, 0, 0}) == "c x b y z");
  CHECK(decoded({0, 0, 0, 0, 1, 1, 1, 1, 0, 0, 0, 0, 0, 0, 0, 0}) == "x y z");
}

TEST_CASE("rewrite: the reader's options shape the examples") {
  const TextFile deleting{"data", "tea\t\twell is it hot\t\tis tea hot"};
  CHECK(marked_cells(Rewriting("").read(deleting)) == "0,2=1");
  CHECK(marked_cells(Rewriting("enable_unparse: false").read(deleting)).empty());

  const std::string lines = " A  b\t\t\t\tC\t\tc b \n\nd\t\td\ne\t\te\nf\t\tf";
  const Dataset half = Rewriting("loading_ratio: 0.5").read({"train", lines});
  REQUIRE(half.size() == 2);
  CHECK(dialogue_field(half, "context") == Strings{"a", "b", "[SEP]", "[SEP]"});
  CHECK(dialogue_field(half, "context", 1) == Strings{"[SEP]"});
  CHECK(Rewriting("loading_ratio: 0.5").read({"validation", lines}).size() == 4);

  for (const char* input : {R"({"context": ["A b"], "current": "C"})", "A b\t\tC\t\tc b"}) {
    const Dataset asked = Rewriting("").read({"data", input}, Purpose::prediction);
    CHECK(asked.fields() == Strings{"context", "current", "tokens"});
    CHECK(dialogue_field(asked, "context") == Strings{"a", "b", "[SEP]"});
    CHECK(dialogue_field(asked, "current") == Strings{"c"});
  }
}

TEST_CASE("rewrite: a malformed line is reported with its number") {
  const std::string many = join(Strings(2100, "a"), " ");
  const auto [line, message] = GENERATE_COPY(table<std::string, std::string>({
      {"only words", "one field"},
      {"a\tb\tc", "field 1 holds a single tab"},
      {"a\t\tb\t\t\tc", "field 3 holds a single tab"},
      {"a\t\t \t\tc", "the current turn is empty"},
      {many + "\t\t" + many + "\t\ta", "2101 tokens and a turn of 2100"},
  }));
  const TextFile file{"data", kAnnDialogue + line};
  const Diagnostic error = error_from([&] { std::ignore = Rewriting("").read(file); });
  CHECK(error.code == Code::invalid_data);
  CHECK(error.span.line == 2);
  CHECK_THAT(error.message, ContainsSubstring(message));
}

TEST_CASE("rewrite: a reader that conflicts with the model is refused") {
  const auto said = [](const std::string& reader, const std::string& model) {
    return error_from([&] { const Rewriting rewriting(reader, model); }).message;
  };
  CHECK_THAT(said("", "super_mode: 'both'"), ContainsSubstring("is `before`, but the model's is `both`"));
  CHECK_THAT(said("use_bert: true", ""), ContainsSubstring("must have the one key `bert`"));
  CHECK_THAT(said("use_bert: true", "word_embedder: {token_embedders: {bert: {embedding_dim: 5}}}"),
             ContainsSubstring("token_embedders.bert.model_name"));
}

TEST_CASE("rewrite: the scores of a small example") {
  const Scores scores = rewrite::text_scores(
      rewrite::totals_of(split_at_spaces("a b it"), split_at_spaces("a b d x"), split_at_spaces("a b c d . a")));
  const Scores expected = {{"EM", 0},
                           {"_P1", 1.0 / 2},
                           {"_R1", 1.0 / 3},
                           {"F1", 2.0 / 5},
                           {"F2", 0},
                           {"_BLEU1", std::exp(-0.5) * 0.75},
                           {"BLEU4", 0},
                           {"_ROUGE1", 3.0 / 4},
                           {"_ROUGE2", 2.0 / 7},
                           {"ROUGE", 3.0 / 4},
                           {"_BLEU2", std::exp(-0.5) * 0.5}};
  for (const auto& entry : expected) {
    INFO(entry.first);
    CHECK_THAT(scores.at(entry.first), WithinAbs(entry.second, 1e-12));
  }
  CHECK(keys_of(rewrite::text_scores({})) == keys_of(scores));
  CHECK(std::ranges::all_of(rewrite::text_scores({}), [](const auto& entry) { return entry.second == 0; }));
}

TEST_CASE("rewrite: cell counts, oracle scores and copy baselines of REWRITE") {
  const Path folder = test_data() / "data" / "rewrite_zh";
  const auto read = [&](const char* name, const std::string& last_word, const char* columns) {
    const char* options = "extra_stop_words: ['的', '是', '我', '了', '{}'], label_columns: '{}'";
    return Rewriting(std::vformat(options, std::make_format_args(last_word, columns)))
        .read(TextFile::read(folder / name));
  };
  CHECK(cell_counts(read("train.txt", "和", "searched")) == std::vector<int64_t>{18000, 3517097, 30982, 40422});
  const Dataset dev = read("dev.txt", "和", "searched");
  CHECK(cell_counts(dev) == std::vector<int64_t>{2000, 331506, 3087, 4624});
  CHECK(headline_of(untrained_scores(dev, std::nullopt)) == "0.0000 0.0000 0.0000 0.0000 0.4360 0.6385");
  CHECK(headline_of(untrained_scores(dev, EditOrder::published)) == "0.8965 0.9840 0.9566 0.9346 0.9610 0.9886");
  CHECK(headline_of(untrained_scores(read("dev.txt", "去", "searched"), EditOrder::published)) ==
        "0.8950 0.9837 0.9559 0.9337 0.9606 0.9885");
  // The upper bounds with the corrected edit order have no external reference. They are the ones in the docs.
  CHECK(headline_of(untrained_scores(dev, EditOrder::by_column)) == "0.9195 0.9871 0.9706 0.9556 0.9728 0.9928");
  CHECK(headline_of(untrained_scores(read("dev.txt", "和", "aligned"), EditOrder::by_column)) ==
        "0.9240 0.9871 0.9723 0.9589 0.9752 0.9938");
}

TEST_CASE("rewrite: cell counts, oracle scores and copy baselines of TASK") {
  const Path folder = test_data() / "data" / "task_camrest";
  const auto read = [&](const char* name, const std::string& columns) {
    return Rewriting("extra_stop_words: ['of', 'about', 'the', 'any', 'for'], label_columns: '" + columns + "'")
        .read(TextFile::read(folder / name));
  };
  CHECK(cell_counts(read("train.txt", "searched")) == std::vector<int64_t>{2205, 598239, 704, 3214});
  const Dataset dev = read("dev.txt", "searched");
  CHECK(cell_counts(dev) == std::vector<int64_t>{539, 155681, 129, 927});
  CHECK(headline_of(untrained_scores(dev, std::nullopt)) == "0.5269 0.0000 0.0000 0.0000 0.7423 0.8617");
  CHECK(headline_of(untrained_scores(dev, EditOrder::published)) == "0.8794 0.9529 0.9009 0.8713 0.9581 0.9861");
  CHECK(headline_of(untrained_scores(read("dev.txt", "aligned"), EditOrder::by_column)) ==
        "0.9072 0.9571 0.9315 0.9183 0.9703 0.9892");
}

}  // namespace trainer::test
