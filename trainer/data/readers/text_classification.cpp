#include <fmt/format.h>

#include "trainer/data/problem_type.h"
#include "trainer/data/readers/stream_reader.h"
#include "trainer/data/readers/table.h"
#include "trainer/data/readers/target_values.h"

namespace trainer {
namespace {

/// Gives the text field "tokens", and the `target_field` of its problem type.
template <bool kCsv>
class ClassificationReader final : public StreamReader {
 public:
  struct Options {
    Place place;
    Spec<Tokenizer> tokenizer;
    IndexerOptions indexers;
    std::string text_key = "text";
    std::optional<std::string> text_pair_key;
    std::string label_key = "label";
    std::string problem_type = name_of(ProblemType::single_label);
    std::string label_delimiter = ",";
    std::vector<std::string> label_keys;
    std::optional<std::string> decimal;
    bool skip_label_indexing = false;
    std::optional<int64_t> max_sequence_length;
    std::optional<std::string> delimiter;
    std::optional<bool> quoting;
    std::optional<bool> header;
    int64_t skip_lines = 0;
    std::optional<int64_t> text_column;
    std::optional<int64_t> text_pair_column;
    std::optional<int64_t> label_column;

    void describe(Fields& field) {
      field("tokenizer", tokenizer, "Splits a text into tokens.").defaults_to(kCsv ? "words" : "spacy");
      indexers.describe(field);
      field("text_key", text_key, "The name of the text.");
      field("text_pair_key", text_pair_key, "The name of a second text, which is joined to the first.");
      field("label_key", label_key, "The name of the label.");
      field("problem_type", problem_type, "Whether a row has one label, any number of them, or a number to predict.")
          .one_of(problem_type_names());
      field("label_delimiter", label_delimiter, "Separates several labels in a cell that holds no list.")
          .one_of({",", ";", "|", " ", "/", "+"});
      field("label_keys", label_keys, "In place of `label_key`: a column of 0 and 1 for each of several labels.");
      field("decimal", decimal, "The decimal mark of the scores. By default, detected from the first score with one.")
          .one_of({".", ","});
      field("skip_label_indexing", skip_label_indexing,
            "Reads the labels as class ids. The model then needs `num_labels`.");
      field("max_sequence_length", max_sequence_length, "Keeps only this many tokens of a text.").at_least(1);
      if (!kCsv) {
        field.unsupported("segment_sentences", false);
        return;
      }
      field("delimiter", delimiter, "By default, detected from the header, or else from the first rows.")
          .one_of({",", "\t", ";", "|"});
      field("quoting", quoting,
            "Whether quotes enclose cells. By default they do, except in a TSV file that is not validly quoted.");
      field("header", header, "Whether the first line is the header. By default, it is looked for in the first ten.");
      field("skip_lines", skip_lines, "Skips this many lines at the start of a file, such as a title.").at_least(0);
      field("text_column", text_column, "In place of `text_key`: a number from 0, or from the end if negative.");
      field("text_pair_column", text_pair_column, "The same for `text_pair_key`.");
      field("label_column", label_column, "The same for `label_key`.");
    }

    void check() const {
      const auto refuse = [&](const char* key, bool is_wrong, const std::string& reason) {
        if (!is_wrong || !(place / key).given() || !(place / "problem_type").is_valid()) return;
        place.report((place / key).diagnose(Code::conflicting_options, fmt::format("`{}` {}", key, reason)));
      };
      const ProblemType type = problem_type_named(problem_type);
      for (const char* key : {"label_delimiter", "label_keys"}) {
        refuse(key, type != ProblemType::multi_label, "needs `problem_type: 'multi_label_classification'`");
      }
      for (const char* key : {"label_key", "label_column", "label_delimiter"}) {
        refuse(key, !label_keys.empty(), "has no effect with `label_keys`");
      }
      refuse("decimal", type != ProblemType::regression, "needs `problem_type: 'regression'`");
      refuse("skip_label_indexing", skip_label_indexing && type != ProblemType::single_label,
             "is only for single-label classification");
      if (!(text_column || text_pair_column || label_column) || (place / "header").given()) return;
      place.report((place / "header")
                       .diagnose(Code::missing_key, "columns that are given by number need the option `header`")
                       .with_help("write `header: false` if the first line is a row, and `header: true` if it is not"));
    }

    [[nodiscard]] bool has_pairs() const { return text_pair_key || text_pair_column; }
  };

  ClassificationReader(const Options& options, PretrainedStore& pretrained)
      : options_(options),
        type_(problem_type_named(options.problem_type)),
        tokenizer_(options.tokenizer.build(pretrained)),
        indexers_(options.indexers.build(pretrained)) {}

 protected:
  void parse_stream(TextStream& stream, Reading& reading) const override {
    const bool predicting = reading.predicting();
    bool has_text = false;
    int first_line = 0;
    ScoreParser scores = score_parser();
    const RecordSink convert = [&](const std::vector<std::string>& values, int line) {
      const bool is_empty = trimmed(values.front()).empty();
      has_text = has_text || !is_empty;
      if (is_empty) reading.doubt(line, "with an empty text");  // Such as a spreadsheet's totals.
      if (type_ == ProblemType::regression && !predicting && is_total(values.front())) {
        reading.doubt(line, "that looks like a spreadsheet's total");
      }
      if (first_line == 0) first_line = line;
      reading.set_text(options_.has_pairs() ? values[0] + "\n" + values[1] : values[0]);
      reading.add(line, [&] { return instance_of(values, predicting, scores); });
    };
    const std::vector<RecordKey> wanted = keys(predicting);
    if (looks_like_json(stream) || (!kCsv && !is_named_as_table(stream.name()))) {
      for_each_json_row(stream, reading, [&](const Json& row, int line) { convert(json_values(row, wanted), line); });
    } else {
      read_table(stream, wanted, table_options(predicting), reading, convert);
    }
    if (!predicting && !has_text && first_line > 0) {
      reading.fail(first_line, fmt::format("`{}` is empty in every row", options_.text_key));
    }
  }

 private:
  [[nodiscard]] static bool is_total(const std::string& text) {
    static const Regex total(R"((?i)^\s*((grand |sub)?totals?|sum|average|mean):?\s*$)");
    return total.matches(text);
  }

  [[nodiscard]] ScoreParser score_parser() const {
    return {options_.label_column ? fmt::format("column {}", *options_.label_column) : options_.label_key,
            options_.decimal ? std::optional(options_.decimal->front()) : std::nullopt};
  }

  [[nodiscard]] std::vector<RecordKey> keys(bool predicting) const {
    std::vector<RecordKey> keys{{{options_.text_key}, "text_key"}};
    if (options_.has_pairs()) keys.push_back({{options_.text_pair_key.value_or("text_pair")}, "text_pair_key"});
    if (predicting) {
      if (options_.text_key != "sentence") keys.front().names.emplace_back("sentence");
      return keys;
    }
    const bool may_be_empty = type_ == ProblemType::multi_label;
    for (const std::string& name : options_.label_keys) keys.push_back({{name}, "", true, may_be_empty});
    if (options_.label_keys.empty()) keys.push_back({{options_.label_key}, "label_key", true, may_be_empty});
    return keys;
  }

  [[nodiscard]] TableOptions table_options(bool predicting) const {
    TableOptions table{.quoting = options_.quoting,
                       .header = options_.header,
                       .skip_lines = options_.skip_lines,
                       .numbers = {options_.text_column},
                       .are_configurable = kCsv};
    if (options_.delimiter) table.delimiter = options_.delimiter->front();
    if (options_.has_pairs()) table.numbers.push_back(options_.text_pair_column);
    table.numbers.push_back(options_.label_column);
    if (predicting) table.other_key = RecordKey{{options_.label_key}};
    return table;
  }

  [[nodiscard]] Instance instance_of(const std::vector<std::string>& values, bool predicting,
                                     ScoreParser& scores) const {
    constexpr int32_t kLargestClass = 1 << 24;
    Tokens tokens =
        options_.has_pairs() ? tokenizer_->tokenize_pair(values[0], values[1]) : tokenizer_->tokenize(values[0]);
    if (options_.max_sequence_length) truncate(tokens, static_cast<size_t>(*options_.max_sequence_length));
    Instance instance;
    instance.add_text("tokens", tokens, indexers_);
    if (predicting) return instance;
    if (type_ == ProblemType::regression) {
      instance.features[target_field(type_)] = Reals{{scores.parse(values.back())}};
    } else if (type_ == ProblemType::multi_label) {
      instance.features[target_field(type_)] = Words{labels_of(values), "labels"};
    } else if (options_.skip_label_indexing) {
      instance.features["label"] = Numbers{{label_number(values.back(), kLargestClass)}};
    } else {
      instance.add_label("label", values.back());
    }
    return instance;
  }

  /// `values` ends with the cell of `label_key`, or with those of `label_keys`.
  [[nodiscard]] std::vector<std::string> labels_of(const std::vector<std::string>& values) const {
    if (options_.label_keys.empty()) return labels_in_cell(values.back(), options_.label_delimiter.front());
    std::vector<std::string> labels;
    for (auto cell = values.end() - std::ssize(options_.label_keys); const std::string& name : options_.label_keys) {
      const std::optional<bool> is_set = parse_indicator(*cell);
      if (!is_set) throw Error(Code::invalid_data, fmt::format("`{}` must be 0 or 1, but is `{}`", name, *cell));
      if (*is_set) labels.push_back(name);
      ++cell;
    }
    return labels;
  }

  Options options_;
  ProblemType type_;
  std::shared_ptr<Tokenizer> tokenizer_;
  TokenIndexers indexers_;
};

}  // namespace

void register_classification_readers(Registry& registry) {
  registry.add<DatasetReader, ClassificationReader<false>>(
      "text_classification_json", "Labelled texts in JSON lines, a JSON array or a Parquet file.");
  registry.add<DatasetReader, ClassificationReader<true>>("text_classification_csv",
                                                          "Labelled texts in a CSV or TSV file.");
}

}  // namespace trainer
