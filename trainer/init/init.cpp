#include "trainer/init/init.h"

#include <fmt/format.h>

#include "trainer/base/wording.h"
#include "trainer/data/label_checks.h"
#include "trainer/data/transformer_indexer.h"
#include "trainer/experiment/experiment.h"
#include "trainer/init/recipe.h"
#include "trainer/io/location.h"
#include "trainer/transformers/backbone_name.h"

namespace trainer {
namespace {

std::vector<std::string> texts_of(const Task& task, const InitOptions& options, Reporter& reporter) {
  if (!task.texts.empty()) return task.texts.front()->cells();
  constexpr size_t kMostLines = 2000;
  static const Regex first_word(R"([^\s,;\d]+)");
  std::vector<std::string> words;
  TextStream conll = open_text(options.data, reporter, options.encoding);
  while (words.size() < kMostLines && conll.peek() != nullptr) {
    const std::vector<std::string> found = first_word.captures(conll.next().value().text);
    if (!found.empty()) words.push_back(found.front());
  }
  return words;
}

/// Reads all files as training will, but with only the model's length limit. Returns the training data.
Dataset read_all_files(const std::string& config_text, const InitOptions& options, Registry& registry,
                       PretrainedStore& pretrained) {
  const Config config({"the new config", config_text});
  const Experiment experiment = read_experiment(config, registry);
  std::ignore = config.take_findings();
  check_backbones(config, registry, pretrained);
  const auto reader = experiment.dataset_reader.build(pretrained);
  const auto read = [&](const std::string& file) {
    Dataset data = reader->read_location(file, Purpose::supervision, pretrained.reporter(), {});
    if (data.size() == 0) throw Error(Diagnostic(Code::invalid_data, "the file has no rows").in(file));
    return data;
  };
  Dataset training = read(options.data);
  for (const std::optional<std::string>& file : {options.validation, options.test}) {
    if (file) pretrained.reporter().diagnose_all(find_unseen_labels(training, read(*file)));
  }
  pretrained.reporter().diagnose_all(find_similar_labels({&training}));
  return training;
}

void check_enough_to_learn(const Task& task, const Recipe& recipe, const InitOptions& options) {
  constexpr int64_t kFewestToSplit = 10;
  const size_t fewest_labels = task.kind == Task::Kind::multi_label ? 1 : 2;
  if (task.kind != Task::Kind::regression && recipe.labels.size() < fewest_labels) {
    throw Error(Diagnostic(Code::invalid_data, fmt::format("the data has {}, which is too few to train a classifier",
                                                           counted(std::ssize(recipe.labels), "label")))
                    .in(options.data)
                    .with_help("check `--label`"));
  }
  if (options.validation || recipe.rows >= kFewestToSplit) return;
  throw Error(Diagnostic(Code::invalid_data, fmt::format("the file has only {}, too few for a validation split",
                                                         counted(recipe.rows, "row")))
                  .in(options.data)
                  .with_help("add rows, or give `--validation`"));
}

std::string quoted_columns(const std::vector<const SampleColumn*>& columns) {
  return quote_all(column_names(columns), 6);
}

std::string describe_task(const Task& task, const Recipe& recipe) {
  const char* subject = task.texts.size() > 1 ? "pair of texts" : "text";
  const int64_t labels = std::ssize(recipe.labels);
  switch (task.kind) {
    case Task::Kind::classification:
      return fmt::format("classification: one of {} for each {}", counted(labels, "class", "classes"), subject);
    case Task::Kind::multi_label:
      return fmt::format("multi-label: any of {} for each {}", counted(labels, "label"), subject);
    case Task::Kind::regression:
      return fmt::format("regression: a number for each {}", subject);
    case Task::Kind::tagging:
      break;
  }
  return fmt::format("tagging: one of {} for each word", counted(labels, "tag"));
}

void print_summary(const DataSample& sample, const Task& task, const Recipe& recipe, const std::string& why_model,
                   Reporter& reporter) {
  const auto say = [&](const char* topic, const std::string& text) {
    reporter.say(fmt::format("{:<9}{}", topic, text));
  };
  say("Task", describe_task(task, recipe));
  if (!task.texts.empty()) {
    const bool is_table = sample.format == DataSample::Format::table;
    say("Columns", fmt::format("text {}; label {}{}", quoted_columns(task.texts), quoted_columns(task.labels),
                               is_table && !sample.has_header ? "; no header, unless you give `--header`" : ""));
  }
  if (!task.other_texts.empty()) {
    say("Unused", quoted_columns(task.other_texts) + "; for a pair of texts, give `--text` twice");
  }
  if (sample.skip_lines > 0) say("Skipped", counted(sample.skip_lines, "line") + " above the table");
  for (const SampleColumn* column : task.labels) {
    const bool occurs =
        std::ranges::any_of(recipe.labels, [&](const auto& label) { return label.first == column->name; });
    if (task.labels.size() > 1 && !occurs) say("Unused", fmt::format("the label `{}`, which no row has", column->name));
  }
  const bool tags = task.kind == Task::Kind::tagging;
  say("Rows", fmt::format("{}, of up to {}{}", recipe.rows, counted(recipe.longest, tags ? "word" : "token"),
                          tags ? "" : fmt::format("; texts are truncated at {}", recipe.max_length)));
  if (!tags && !recipe.labels.empty()) {
    const auto& [commonest, most] = recipe.labels.front();
    const auto& [rarest, fewest] = recipe.labels.back();
    say("Balance", fmt::format("from {} of `{}` to {} of `{}`{}", counted(most, "row"), commonest, fewest, rarest,
                               recipe.is_imbalanced ? ", so the classes are weighted" : ""));
  }
  say("Model", recipe.model_name + why_model);
  say("Devices", recipe.gpus == 0 ? "the CPU" : counted(recipe.gpus, "GPU"));
}

void warn_of_rare_classes(const Recipe& recipe, const InitOptions& options, Reporter& reporter) {
  if (!recipe.has_rare_classes || options.validation) return;
  std::vector<std::string> names;
  for (const auto& [name, count] : recipe.labels) {
    if (count == 1) names.push_back(name);
  }
  reporter.diagnose(Diagnostic(Code::rare_class, "a class with one row is too rare to split: " + quote_all(names, 8),
                               Severity::warning)
                        .in(options.data)
                        .with_note("the config uses such a row for training, and its class gets no validation row")
                        .with_help("correct the label if it is a mistake, or add rows"));
}

DataSample sample_with_flags_in_help(const InitOptions& options, Reporter& reporter) {
  try {
    return sample_data(options, reporter);
  } catch (Error& error) {
    std::string& help = error.diagnostics().front().help;
    constexpr std::string_view kAdvice = "give the reader the file's `encoding`";
    if (const size_t at = help.find(kAdvice); at != std::string::npos) {
      help.replace(at, kAdvice.size(), "add `--encoding`");
    }
    throw;
  }
}

}  // namespace

std::string initial_config(const InitOptions& options, Registry registry, Reporter& reporter) {
  if (options.data == kStandardInput ||
      (file_exists(options.data) && is_pipe(options.data, reporter) && !is_directory(Path(options.data)))) {
    throw Error(Diagnostic(Code::invalid_data, "a config cannot name a pipe")
                    .in(options.data)
                    .with_help("save the data to a file"));
  }
  const DataSample sample = sample_with_flags_in_help(options, reporter);
  const Task task = find_task(sample, options);
  const auto reader = reader_keys(sample, task, options);
  const bool english = is_english(texts_of(task, options, reporter));
  const std::string model = options.model.value_or(default_model(english, options.gpus > 0));

  PretrainedStore pretrained(reporter);
  const Recipe draft{.model_name = model,
                     .max_length = longest_input_of(model, pretrained),
                     .batch_size = 1,
                     .epochs = 1,
                     .learning_rate = 1,
                     .head_learning_rate = 1};
  const Dataset data = read_all_files(config_text(task, reader, draft, options), options, registry, pretrained);
  const Recipe recipe = make_recipe(model, task, data, options, pretrained);
  check_enough_to_learn(task, recipe, options);

  const std::string why_model = fmt::format(", for {} on {}; `--model` names another",
                                            english ? "English" : "any language", options.gpus > 0 ? "a GPU" : "a CPU");
  print_summary(sample, task, recipe, options.model ? "" : why_model, reporter);
  warn_of_rare_classes(recipe, options, reporter);
  return config_text(task, reader, recipe, options);
}

}  // namespace trainer
