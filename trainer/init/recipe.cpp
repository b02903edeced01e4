#include "trainer/init/recipe.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "trainer/data/transformer_indexer.h"
#include "trainer/models/tagger.h"
#include "trainer/text/unicode.h"
#include "trainer/text/word_offsets.h"
#include "trainer/transformers/pretrained_head.h"

namespace trainer {
namespace {

/// Batches have no padding, so a generous limit costs nothing on the texts that stay below it.
int64_t length_limit(std::vector<int32_t> lengths, int64_t model_limit) {
  constexpr int64_t kShortest = 128;
  constexpr int64_t kLongest = 1024;
  std::ranges::sort(lengths);
  const auto most = static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(lengths[lengths.size() * 99 / 100])));
  return std::min(std::clamp(most, kShortest, kLongest), model_limit);
}

void analyze_labels(const Task& task, const Dataset& data, Recipe& recipe) {
  constexpr int64_t kImbalance = 10;
  constexpr int64_t kFewestRows = 5;
  VocabularyCounter counter;
  data.count_words(counter);
  if (std::ranges::count(counter.namespaces(), "labels") > 0) recipe.labels = counter.by_frequency("labels");
  std::vector<std::string> names;
  for (const auto& [name, count] : recipe.labels) {
    names.push_back(name);
    // A stray label should not turn on class weights for data that is otherwise balanced.
    if (task.kind == Task::Kind::classification && count >= kFewestRows &&
        kImbalance * count <= recipe.labels.front().second) {
      recipe.is_imbalanced = true;
    }
  }
  if (task.kind != Task::Kind::tagging) {
    recipe.has_rare_classes = !recipe.labels.empty() && recipe.labels.back().second == 1;
  } else if (const std::optional<TagScheme> scheme = scheme_of_tags(names)) {
    recipe.tag_scheme = scheme->name();
  }
}

void plan_steps(const InitOptions& options, Recipe& recipe) {
  constexpr int64_t kSmallData = 2000;
  constexpr int64_t kSmallestBatch = 8;
  constexpr double kWantedSteps = 1500;
  const double training_rows = static_cast<double>(recipe.rows) * (options.validation ? 1 : 0.9);
  const int64_t step_rows = recipe.rows < kSmallData ? 16 : 32;
  // More GPUs than `step_rows` can fill make each step larger, so they are used only if enough steps remain.
  const int64_t most_gpus =
      std::max(step_rows / kSmallestBatch, recipe.rows / static_cast<int64_t>(kWantedSteps) / kSmallestBatch);
  recipe.gpus = std::min(options.gpus, most_gpus);
  const int64_t ranks = std::max<int64_t>(recipe.gpus, 1);
  recipe.batch_size = std::max(step_rows / ranks, kSmallestBatch);
  const double steps = std::ceil(training_rows / static_cast<double>(recipe.batch_size * ranks));
  recipe.epochs = std::clamp<int64_t>(std::llround(std::ceil(kWantedSteps / steps)), 3, 10);
  recipe.warmup_steps = std::llround(0.06 * steps * static_cast<double>(recipe.epochs));
}

}  // namespace

bool is_english(const std::vector<std::string>& texts) {
  static const Regex letters(R"(^\p{L})");
  static const Regex common(
      R"(^(the|and|of|to|is|are|was|it|my|you|for|that|this|with|not|have|what|how|at|be|can|but)$)");
  constexpr size_t kMostTexts = 2000;
  size_t words = 0;
  size_t english = 0;
  for (size_t i = 0; i < texts.size(); i += (texts.size() / kMostTexts) + 1) {
    for (const std::string& word : split_for_entities(unicode::lower(texts[i]))) {
      words += letters.matches(word) ? 1 : 0;
      english += common.matches(word) ? 1 : 0;
    }
  }
  return 100 * english >= 8 * words;  // English prose has about 25%, and Dutch or Polish 3%.
}

std::string default_model(bool is_english, bool has_gpu) {
  if (has_gpu) return is_english ? "answerdotai/ModernBERT-base" : "FacebookAI/xlm-roberta-base";
  return is_english ? "sentence-transformers/all-MiniLM-L6-v2"
                    : "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2";
}

Recipe make_recipe(const std::string& model, const Task& task, const Dataset& data, const InitOptions& options,
                   PretrainedStore& pretrained) {
  const PretrainedSettings settings(pretrained.get(model, "config.json"));
  const std::vector<int32_t> lengths = data.lengths("tokens");
  const bool tags = task.kind == Task::Kind::tagging;
  const int64_t model_limit = longest_input_of(model, pretrained);
  Recipe recipe{.model_name = model,
                .replaces_head = has_head(settings, tags ? kTokenHead : kSequenceHead),
                .rows = std::ssize(data),
                .longest = std::ranges::max(lengths),
                .max_length = tags ? std::min<int64_t>(model_limit, 512) : length_limit(lengths, model_limit)};
  analyze_labels(task, data, recipe);
  plan_steps(options, recipe);
  // Wider models need lower learning rates.
  const int64_t width = settings.integer("hidden_size", settings.integer("dim", 768));
  recipe.learning_rate = width <= 512 ? 1e-4 : 4e-5;
  if (width > 768) recipe.learning_rate = 1.5e-5;
  recipe.head_learning_rate = 20 * recipe.learning_rate;
  return recipe;
}

}  // namespace trainer
