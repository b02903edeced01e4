#include <format>

#include "plugins/rewrite/edits.h"
#include "plugins/rewrite/text_scores.h"
#include "registry/plugin_loader.h"
#include "tests/support/configs.h"
#include "tests/support/paths.h"
#include "tests/support/runs.h"
#include "tests/support/tiny_bert.h"
#include "trainer/plugin.h"

namespace trainer::test {
namespace {

using rewrite::EditOrder;
using rewrite::SuperMode;

struct RewriteBlocks {
  Spec<DatasetReader> reader;
  std::optional<Spec<Model>> model;
  std::string train_data_path;

  void describe(Fields& field) {
    field("dataset_reader", reader, "");
    field("model", model, "");
    field("train_data_path", train_data_path, "");
  }
};

/// The plugin's reader and model, from options without their braces. By default, the model is a small one.
class Rewriting {
 public:
  explicit Rewriting(const std::string& reader, const std::string& model = "") {
    Registry registry = builtin_registry();
    load_plugin("rewrite", registry);
    const Config config({"test.jsonnet", std::format(R"({{
      train_data_path: 'train',
      dataset_reader: {{type: 'rewrite', {}}},
      model: {{
        type: 'rewrite', inp_drop_rate: 0, out_drop_rate: 0, unet_down_channel: 4,
        word_embedder: {{token_embedders: {{tokens: {{embedding_dim: 5}}}}}},
        text_encoder: {{type: 'lstm', hidden_size: 3, bidirectional: true}},
      }} + {{{}}},
    }})",
                                                     reader, model)});
    blocks_ = read_config<RewriteBlocks>(config, registry);
    std::ignore = config.take_findings();
  }

  [[nodiscard]] Dataset read(const TextFile& file, Purpose purpose = Purpose::supervision) {
    Dataset dataset = blocks_.reader.build(store_)->read(file, purpose, reporter_);
    VocabularyCounter counter;
    dataset.count_words(counter);
    for (const auto& [word, count] : counter.namespaces().empty() ? WordCounts() : counter.by_frequency("tokens")) {
      vocabulary_.add("tokens", word);
    }
    dataset.index(vocabulary_);
    return dataset;
  }

  /// For the words that have been read.
  [[nodiscard]] std::shared_ptr<Model> model() {
    torch::manual_seed(1);
    return blocks_.model.value().build(BuildContext{vocabulary_, store_});
  }

 private:
  using WordCounts = std::vector<std::pair<std::string, int64_t>>;

  RecordingReporter reporter_;
  PretrainedStore store_{reporter_};
  Vocabulary vocabulary_;
  RewriteBlocks blocks_;
};

constexpr const char* kLampDialogue = "is the blue lamp cheap\t\tyes\t\thow big is it\t\thow big is the blue lamp\n";
constexpr const char* kMarsDialogue =
    "tell me about mars\t\tit is red\t\twhat is the mass\t\twhat is the mass of mars\n";
constexpr const char* kAnnDialogue = "ann met bob ray\t\tdid he like her\t\tdid bob ray like ann\n";
constexpr const char* kOfAndThe = "extra_stop_words: ['of', 'the'], joint_encoding: true,";

Strings dialogue_field(const Dataset& dataset, const std::string& field, size_t row = 0) {
  const Dataset::Column& column = dataset.columns().at(field);
  Strings words;
  for (const int32_t id : column.row(row)) words.push_back(column.strings.strings().at(static_cast<size_t>(id)));
  return words;
}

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
    if (grid.cells[i] != 0) cells.push_back(std::format("{},{}={}", i / grid.columns, i % grid.columns, grid.cells[i]));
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
    parts.push_back(std::format("{:.4f}", scores.at(name)));
  }
  return join(parts, " ");
}

/// The numbers of examples, of cells, and of those that replace and insert.
std::vector<int64_t> cell_counts(const Dataset& dataset) {
  const std::vector<int32_t>& cells = dataset.columns().at("grid").values;
  return {std::ssize(dataset), std::ssize(cells), std::ranges::count(cells, 1), std::ranges::count(cells, 2)};
}

/// The model's network for one dialogue, written with libtorch's operations on images.
class ImageNetwork {
 public:
  explicit ImageNetwork(Model& model) : model_(model), weights_(model.named_parameters()) {}

  /// [cells, classes]
  [[nodiscard]] torch::Tensor logits(const Ids& tokens, int64_t rows) const {
    const torch::Tensor embeddings = weights_["word_embedder.token_embedder_tokens.weight"].index({tokens.values});
    const torch::Tensor states =
        model_.named_children()["text_encoder"]->as<Seq2SeqEncoder>()->forward(tokens.with(embeddings)).values;
    const torch::Tensor down1 = block("down1", image(embeddings, states, rows));
    const torch::Tensor down2 = block("down2", pooled(down1));
    const torch::Tensor up2 = block("up2", joined(down2, block("down3", pooled(down2))));
    return torch::linear(block("up1", joined(down1, up2))[0].flatten(1).t(), weights_["unet.output.weight"],
                         weights_["unet.output.bias"]);
  }

 private:
  [[nodiscard]] torch::Tensor image(const torch::Tensor& embeddings, const torch::Tensor& states, int64_t rows) const {
    const auto pairs = [&](const torch::Tensor& vectors) {
      const auto both = torch::broadcast_tensors({vectors.slice(0, 0, rows).unsqueeze(1), vectors.slice(0, rows)});
      return std::pair(both[0], both[1]);
    };
    const auto [h, u] = pairs(states);
    const auto [e, f] = pairs(embeddings);
    const auto own = [&](const std::string& name) { return weights_["pair_features." + name]; };
    const torch::Tensor scalars = torch::stack(
        {(h * u).sum(2), torch::cosine_similarity(h, u, 2), (e * f).sum(2), torch::cosine_similarity(e, f, 2),
         torch::cat({h, u}, 2).matmul(own("linear_weight").flatten()) + own("linear_bias"),
         (h.matmul(own("bilinear_weight")) * u).sum(2) + own("bilinear_bias")});
    return torch::cat({(h * u).permute({2, 0, 1}), scalars}).unsqueeze(0);
  }

  [[nodiscard]] torch::Tensor block(const std::string& name, torch::Tensor image) const {
    for (const int round : {1, 2}) {
      const auto own = [&](const char* layer, const char* part) {
        return weights_[std::format("unet.{}.{}{}.{}", name, layer, round, part)];
      };
      image = torch::conv2d(image, own("conv", "weight"), own("conv", "bias"), 1, 1);
      image = torch::batch_norm(image, own("norm", "weight"), own("norm", "bias"), {}, {}, true, 0, 1e-5, false).relu();
    }
    return image;
  }

  static torch::Tensor pooled(const torch::Tensor& image) { return torch::max_pool2d(image, 2, 2, 0, 1, true); }

  static torch::Tensor joined(const torch::Tensor& fine, const torch::Tensor& coarse) {
    return torch::cat({fine, torch::upsample_bilinear2d(coarse, fine.sizes().slice(2), true)}, 1);
  }

  Model& model_;
  torch::OrderedDict<std::string, torch::Tensor> weights_;
};

torch::Tensor flat_gradient(Model& model, const torch::Tensor& loss) {
  model.zero_grad();
  loss.backward();
  std::vector<torch::Tensor> parts;
  for (const torch::Tensor& parameter : model.parameters()) parts.push_back(parameter.grad().flatten());
  return torch::cat(parts);
}

torch::Tensor cell_logits(Model& model, const Dataset& dataset, const Rows& rows) {
  return run_forward(model, Batch(dataset, rows, torch::kCPU)).tensors.at("logits");
}

/// A workspace with the first lines of `rewrite_zh`, for a user's config that was written for AllenNLP.
struct RewriteUser {
  std::string config;
  Workspace workspace;

  explicit RewriteUser(const Path& data) : config(data / "configs" / "rewrite_user.jsonnet") {
    for (const auto& [name, count] : std::map<std::string, size_t>{{"train.txt", 4}, {"dev.txt", 2}}) {
      Strings lines = split(text_of(data / "data" / "rewrite_zh" / name), '\n');
      lines.resize(count);
      workspace.write(name, join(lines, "\n"));
    }
  }

  [[nodiscard]] Outcome run(Strings arguments, const std::string& overrides) const {
    arguments.insert(arguments.end(),
                     {config, "--include-package", "rewrite", "-o",
                      "{train_data_path: 'train.txt', validation_data_path: 'dev.txt', " + overrides + "}"});
    return workspace.run(arguments);
  }
};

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

TEST_CASE("rewrite: the published faults are there only on request") {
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

TEST_CASE("rewrite: a bad line is named") {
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

TEST_CASE("rewrite: a reader that does not fit the model is refused") {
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

TEST_CASE("rewrite: cell counts, ceilings and baselines of REWRITE") {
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
  // The mended ceilings have no outside source. They are those that the manual gives.
  CHECK(headline_of(untrained_scores(dev, EditOrder::by_column)) == "0.9195 0.9871 0.9706 0.9556 0.9728 0.9928");
  CHECK(headline_of(untrained_scores(read("dev.txt", "和", "aligned"), EditOrder::by_column)) ==
        "0.9240 0.9871 0.9723 0.9589 0.9752 0.9938");
}

TEST_CASE("rewrite: cell counts, ceilings and baselines of TASK") {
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

TEST_CASE("rewrite: the U-Net has the published size, and unselected features have no parameters") {
  const auto [width, channels, count] =
      GENERATE(table<int, int, int64_t>({{400, 64, 1018083}, {400, 256, 13472643}, {1152, 64, 1451235}}));
  Rewriting rewriting("", std::format("word_embedder: {{token_embedders: {{tokens: {{embedding_dim: {}}}}}}},"
                                      "text_encoder: 'pass_through', feature_sel: 114, unet_down_channel: {}",
                                      width, channels));
  std::ignore = rewriting.read({"data", kAnnDialogue});
  const auto parts = rewriting.model()->named_children();
  int64_t total = 0;
  for (const torch::Tensor& parameter : parts["unet"]->parameters()) total += parameter.numel();
  CHECK(total == count);
  CHECK(parts["pair_features"]->named_parameters().keys() == Strings{"linear_weight", "linear_bias"});
}

TEST_CASE("rewrite: packed cells give the logits and gradients of libtorch's image operations") {
  Rewriting rewriting(kOfAndThe);
  const Dataset dataset = rewriting.read({"data", GENERATE(kLampDialogue, "a b c d\t\te f g\t\te a g")});
  const auto model = rewriting.model();
  model->to(torch::kFloat64);
  const Batch batch(dataset, {0}, torch::kCPU);
  const Output output = run_forward(*model, batch);
  const torch::Tensor expected =
      ImageNetwork(*model).logits(batch.at("tokens/tokens/tokens"), std::ssize(dialogue_field(dataset, "context")));
  CHECK(torch::allclose(output.tensors.at("logits"), expected, 1e-5, 1e-5));
  const torch::Tensor loss =
      torch::cross_entropy_loss(expected, batch.at("grid").values, torch::tensor({0.2, 0.4, 0.4}, torch::kFloat64));
  CHECK(torch::allclose(flat_gradient(*model, output.loss), flat_gradient(*model, loss), 1e-5, 1e-5));
}

TEST_CASE("rewrite: a prediction does not depend on the rest of its batch") {
  Rewriting rewriting(GENERATE("joint_encoding: true", "joint_encoding: false"));
  const Dataset dataset = rewriting.read({"data", std::string(kLampDialogue) + "a\t\ta\n" + kAnnDialogue});
  const auto model = rewriting.model();
  CHECK(cell_logits(*model, dataset, {1}).isfinite().all().item<bool>());  // In training, with a single cell.
  model->eval();
  const torch::Tensor alone = torch::cat(
      {cell_logits(*model, dataset, {0}), cell_logits(*model, dataset, {1}), cell_logits(*model, dataset, {2})});
  CHECK(torch::allclose(cell_logits(*model, dataset, {0, 1, 2}), alone, 1e-5, 1e-6));
}

TEST_CASE("rewrite: training batches are scored only on request") {
  const bool wanted = GENERATE(false, true);
  Rewriting rewriting("", std::format("enable_training_log: {}", wanted));
  const Dataset dataset = rewriting.read({"data", kAnnDialogue});
  const auto model = rewriting.model();
  std::ignore = cell_logits(*model, dataset, {0});
  CHECK(model->scores().contains("EM") == wanted);
}

TEST_CASE("rewrite: a word has its last piece's vector, in texts longer than BERT takes") {
  const Scratch bert;
  write_tiny_bert(bert.path());
  const std::string reader = GENERATE("use_bert: true, joint_encoding: true", "use_bert: true");
  const auto logits = [&](const std::string& embedder) {
    Rewriting rewriting(reader, std::format("word_embedder: {{token_embedders: {{bert: {{model_name: '{}', {}}}}}}}",
                                            bert.path().string(), embedder));
    const Dataset dataset = rewriting.read(
        {"data", "red\t\treddish\t\tgreen\t\tblue\t\tblue\n" + join(Strings(40, "reddish"), " ") + "\t\ta\t\ta"});
    const auto segments = dataset.columns().at("tokens/bert/type_ids").row(0);
    CHECK(std::vector(segments.begin(), segments.begin() + 7) == std::vector<int32_t>{0, 0, 0, 1, 1, 1, 0});
    const auto model = rewriting.model();
    model->eval();
    return cell_logits(*model, dataset, {0, 1});
  };
  const torch::Tensor pooled = logits("type: 'pretrained_transformer'");
  CHECK(pooled.equal(logits("type: 'pretrained_transformer_mismatched', sub_token_mode: 'last'")));
  CHECK_FALSE(pooled.equal(logits("type: 'pretrained_transformer_mismatched', sub_token_mode: 'first'")));
}

TEST_CASE("rewrite: the recipe learns a few dialogues on two ranks, and predicts them") {
  Workspace workspace;
  workspace.write("recipe.jsonnet", text_of(Path(kSourceFolder) / "configs" / "task_camrest.jsonnet"));
  // Each batch has all three, so that BatchNorm sees the same statistics in training as afterwards.
  const std::string three = std::string(kLampDialogue) + kMarsDialogue + kAnnDialogue;
  workspace.write("train.txt", join(Strings(100, three), ""));
  workspace.write("dev.txt", three);
  const Run run = workspace.train("recipe", on_ranks(2) + R"(
    train_data_path: 'train.txt', validation_data_path: 'dev.txt', 'data_loader.batch_sampler': null,
    'data_loader.batch_size': 3, 'model.loss_weights': [1, 5, 10], 'trainer.num_epochs': 1,
    'trainer.learning_rate_scheduler': null, 'trainer.optimizer.lr': 0.02)");
  CHECK(run.metrics().at("best_validation_EM") == 1);
  workspace.write("asked.jsonl", R"({"context": ["Ann met Bob Ray"], "current": "Did he like her"})");
  const Outcome predicted = workspace.run({"predict", run.archive(), "asked.jsonl"});
  INFO(predicted.err);
  CHECK(json_lines(predicted.out) == std::vector<Json>{{{"predicted_tokens", "did bob ray like ann"}}});
}

TEST_CASE("rewrite: a user's AllenNLP config passes the check as it is") {
  const Outcome checked = RewriteUser(test_data()).run({"check"}, "");
  INFO(checked.err);
  CHECK(checked.status == 0);
  for (const char* key : {"lazy", "language", "cuda_device", "num_serialized_models_to_keep"}) {
    CHECK_THAT(checked.err, ContainsSubstring(std::format("`{}`", key)));
  }
}

TEST_CASE("rewrite: a user's AllenNLP config trains on two ranks once its width is right") {
  const RewriteUser user(test_data());
  const std::string overrides =
      on_ranks(2) +
      "'model.word_embedder.token_embedders.bert.model_name': 'bert-base-multilingual-cased',"
      "'data_loader.batch_size': 2, 'trainer.num_epochs': 1, 'trainer.checkpointer': {save_completed_epochs: false},";
  const Outcome refused = user.run({"train", "-s", "refused"}, overrides);
  CHECK(refused.status == 2);
  CHECK_THAT(refused.err, ContainsSubstring("size-mismatch") && ContainsSubstring("1152") && ContainsSubstring("768"));

  const Run run{user.run({"train", "-s", "run"}, overrides + "'model.text_encoder.input_dim': 768"),
                user.workspace.path() / "run"};
  INFO(run.err);
  REQUIRE(run.status == 0);
  CHECK_THAT(run.err, ContainsSubstring("unused-pretrained") && ContainsSubstring("pooler.dense` is unused"));
  CHECK(run.metrics().contains("best_validation_F3"));

  const Outcome predicted = user.workspace.run({"predict", run.archive(), "dev.txt"});
  INFO(predicted.err);
  const std::vector<Json> rows = json_lines(predicted.out);
  REQUIRE(rows.size() == 2);
  for (const Json& row : rows) CHECK_FALSE(row.at("predicted_tokens").get<std::string>().empty());
}

}  // namespace trainer::test
