#pragma once

#include <fmt/format.h>

#include "tests/support/configs.h"
#include "trainer/base/wording.h"
#include "trainer/data/reader.h"

namespace trainer::test {

struct ReadResult {
  Dataset dataset;
  std::vector<Diagnostic> notes;
};

/// The options of `text_classification_csv` or `_json`, with the whitespace tokenizer.
[[nodiscard]] inline std::string classifier_reader(const std::string& format, const std::string& options = "") {
  return "type: 'text_classification_" + format + "', tokenizer: 'whitespace', " + options;
}

/// Reads `bytes` as the file `name`. `options` is the inside of a reader's block.
[[nodiscard]] inline ReadResult read_with(const std::string& options, const std::string& bytes,
                                          Purpose purpose = Purpose::supervision, const std::string& name = "data") {
  RecordingReporter reporter;
  PretrainedStore store(reporter);
  Dataset dataset =
      build<DatasetReader>("{" + options + "}", store)->read(TextFile::decode(name, bytes), purpose, reporter);
  return {std::move(dataset), reporter.diagnostics};
}

[[nodiscard]] inline std::string spelled_row(const Dataset::Column& column, size_t row) {
  const Strings& words = column.pretrained_words ? *column.pretrained_words : column.strings.strings();
  Strings values;
  for (const int32_t id : column.row(row)) {
    values.push_back(words.empty() ? std::to_string(id) : words.at(static_cast<size_t>(id)));
  }
  return join(values, " ");
}

/// Each row as "LINE: FEATURE / FEATURE", by the features' names. Those that only repeat or describe the tokens
/// are left out.
[[nodiscard]] inline Strings rows_of(const Dataset& dataset) {
  Strings rows;
  for (size_t row = 0; row < dataset.size(); ++row) {
    Strings features;
    for (const auto& [name, column] : dataset.columns()) {
      if (name == "words" || name == "text" || name.ends_with("/type_ids") || name.ends_with("/window")) continue;
      features.push_back(spelled_row(column, row));
    }
    rows.push_back(fmt::format("{}: {}", dataset.line(row), join(features, " / ")));
  }
  return rows;
}

[[nodiscard]] inline Strings rows_from(const std::string& options, const std::string& bytes,
                                       Purpose purpose = Purpose::supervision) {
  return rows_of(read_with(options, bytes, purpose).dataset);
}

/// Each as "LINE: MESSAGE".
[[nodiscard]] inline Strings placed_messages(const std::vector<Diagnostic>& diagnostics) {
  Strings messages;
  for (const Diagnostic& diagnostic : diagnostics) {
    messages.push_back(fmt::format("{}: {}", diagnostic.span.line, diagnostic.message));
  }
  return messages;
}

inline void check_refused(const std::string& options, const std::string& bytes, int line, const std::string& cause,
                          Purpose purpose = Purpose::supervision) {
  CAPTURE(options, bytes.substr(0, 200));
  const Diagnostic error = error_from([&] { std::ignore = read_with(options, bytes, purpose); });
  CHECK(error.code == Code::invalid_data);
  CHECK(error.span.file == "data");
  CHECK(error.span.line == line);
  CHECK_THAT(error.message, ContainsSubstring(cause));
}

/// Checks that an ambiguous file is refused, and that the help names `option`.
inline void check_needs_option(const std::string& options, const std::string& bytes, const std::string& option,
                               Purpose purpose = Purpose::prediction) {
  CAPTURE(options, bytes);
  const Diagnostic error = error_from([&] { std::ignore = read_with(options, bytes, purpose); });
  CHECK(error.code == Code::invalid_data);
  CHECK_THAT(error.help, ContainsSubstring(option));
}

}  // namespace trainer::test
