#pragma once

#include <functional>

#include "trainer/base/api.h"
#include "trainer/data/dataset.h"
#include "trainer/io/text_file.h"

namespace trainer {

class TextStream;

/// `prediction` reads no labels, and takes AllenNLP's predictor input as well as the reader's own format.
enum class Purpose { supervision, prediction };

/// A row as its file has it: the name and the value of each column, in order.
using InputRow = std::vector<std::pair<std::string, Json>>;

/// Receives the rows of a prediction's input as they are read.
struct InstanceSink {
  /// `input` is empty unless the format has columns, and the sink `wants_input`.
  std::function<void(const Instance& instance, int line, InputRow input)> on_row;
  /// Gets the names of a table's columns, even if it has no rows.
  std::function<void(const std::vector<std::string>& names)> on_header = [](const auto&) {};
  bool wants_input = false;
};

/// Collects the instances that a reader parses from one file.
class TRAINER_API Reading {
 public:
  /// When predicting, there are no labels to read, and each row must give one instance.
  [[nodiscard]] bool predicting() const { return purpose_ == Purpose::prediction; }

  /// Adds `make()` as the instance of a line. An `Error` from it that has no location gets that line.
  /// Once `max_instances` is reached, this ends `parse` with an exception, which the reader must not catch.
  void add(int line, const std::function<Instance()>& make);
  /// Counts a row that the reader skips. `reason` reads like "without an agreed label".
  void skip(int line, const std::string& reason);
  /// Counts a line without text. Only those between two rows get a note.
  void skip_empty_line(int line) { skip_between_rows(line, "line", "without text"); }
  /// The same for a table's row whose cells are all empty.
  void skip_empty_row(int line) { skip_between_rows(line, "row", "whose cells are all empty"); }
  /// Counts a row that is read although it looks wrong, for a warning. `reason` reads like "with an empty text".
  void doubt(int line, const std::string& reason);
  /// Throws `invalid-data` for a line of the file.
  [[noreturn]] void fail(int line, const std::string& message, const std::string& help = {}) const;

  /// Whether `set_input` has an effect. The helpers that read tables and JSON lines call it by themselves.
  [[nodiscard]] bool wants_input() const { return sink_ != nullptr && sink_->wants_input; }
  /// Gives the columns of the row that is added next, which `predict` can copy to its output.
  void set_input(InputRow input) { input_ = std::move(input); }
  void set_header(const std::vector<std::string>& names) const;
  /// Gives the text of the row that is added next, for the report.
  void set_text(std::string_view text);

  /// The vocabulary of the trained model that the data is for. It is empty for a new model.
  [[nodiscard]] const Vocabulary& known_words() const { return known_words_; }

  /// Another file that the format needs, by path or URL.
  [[nodiscard]] TextFile open(const std::string& location) const;

 private:
  friend class DatasetReader;

  struct Tally {
    int64_t count = 0;
    int first_line = 0;

    void add(int line) { first_line = count++ == 0 ? line : first_line; }
  };

  /// By the noun for what is counted, and the reason.
  using Tallies = std::map<std::pair<std::string, std::string>, Tally>;

  Reading(const std::string& file, Purpose purpose, std::optional<int64_t> limit, Reporter& reporter,
          const Vocabulary& known_words)
      : dataset_(file), purpose_(purpose), limit_(limit), reporter_(reporter), known_words_(known_words) {}

  void skip_between_rows(int line, const std::string& noun, const std::string& reason);
  void report_tallies() const;

  Dataset dataset_;
  Purpose purpose_;
  std::optional<int64_t> limit_;
  Reporter& reporter_;
  const Vocabulary& known_words_;
  const InstanceSink* sink_ = nullptr;  ///< If set, it receives the instances instead of `dataset_`.
  bool keeps_texts_ = false;
  InputRow input_;
  std::string text_;
  int64_t rows_ = 0;
  Tally cut_;
  Tallies skipped_;
  Tallies skipped_since_last_row_;
  std::map<std::string, Tally> doubted_;
};

class TRAINER_API DatasetReader : public Component {
 public:
  static constexpr Kind kKind{"dataset reader"};
  using Factory = FactoryOf<DatasetReader, PretrainedStore&>;

  struct CommonOptions {
    std::optional<int64_t> max_instances;
    std::optional<std::string> encoding = std::nullopt;

    void describe(Fields& field);
  };

  void adopt(const CommonOptions& options, PretrainedStore& /*pretrained*/) { common_ = options; }

  /// The file's instances, not yet indexed. Bad input is `invalid-data`, with its line.
  [[nodiscard]] Dataset read(const TextFile& file, Purpose purpose, Reporter& reporter) const;
  /// The same for a path or a URL. `known_words` is for `Reading::known_words`, and `keeps_texts` for `Dataset::text`.
  [[nodiscard]] Dataset read_location(const std::string& location, Purpose purpose, Reporter& reporter,
                                      const Vocabulary& known_words, bool keeps_texts = false) const;
  /// Passes each instance of a prediction's input to `sink`, without storing it.
  void stream_instances(TextStream& stream, Reporter& reporter, const Vocabulary& known_words,
                        const InstanceSink& sink) const;
  /// The option `encoding`.
  [[nodiscard]] const std::optional<std::string>& file_encoding() const { return common_.encoding; }

 protected:
  /// Gives `reading` the instances of `file`, in order.
  virtual void parse(const TextFile& file, Reading& reading) const = 0;

  /// For the built-in readers, which do not need the whole file at once. By default it calls `parse`.
  virtual void parse_stream(TextStream& stream, Reading& reading) const;

 private:
  [[nodiscard]] Dataset read_stream(TextStream& stream, Purpose purpose, Reporter& reporter,
                                    const Vocabulary& known_words, bool keeps_texts) const;

  CommonOptions common_;
};

void register_classification_readers(Registry& registry);
void register_sentiment_tree_reader(Registry& registry);
void register_pair_readers(Registry& registry);
void register_choice_readers(Registry& registry);
void register_tagging_readers(Registry& registry);
void register_entity_reader(Registry& registry);

}  // namespace trainer
