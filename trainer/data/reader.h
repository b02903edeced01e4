#pragma once

#include <functional>

#include "trainer/base/api.h"
#include "trainer/data/dataset.h"
#include "trainer/io/text_file.h"

namespace trainer {

/// `prediction` reads no labels, and takes AllenNLP's predictor input as well as the reader's own format.
enum class Purpose { supervision, prediction };

/// Collects the instances that a reader parses from one file.
class TRAINER_API Reading {
 public:
  /// If so, there are no labels to read, and each row must give one instance.
  [[nodiscard]] bool predicting() const { return purpose_ == Purpose::prediction; }

  /// Adds `make()` as the instance of a line. An `Error` from it that has no location gets that line.
  /// Once `max_instances` is reached, this ends `parse` with an exception, which the reader must not catch.
  void add(int line, const std::function<Instance()>& make);
  /// Counts a row that the reader skips. `reason` reads like "without an agreed label".
  void skip(int line, const std::string& reason);
  /// Counts a row that is read although it looks wrong, for a warning. `reason` reads like "with an empty text".
  void doubt(int line, const std::string& reason);
  /// Throws `invalid-data` for a line of the file.
  [[noreturn]] void fail(int line, const std::string& message, const std::string& help = {}) const;

  /// Another file that the format needs, by path or URL.
  [[nodiscard]] TextFile open(const std::string& location) const;

 private:
  friend class DatasetReader;

  struct Tally {
    int64_t count = 0;
    int first_line = 0;

    void add(int line) { first_line = count++ == 0 ? line : first_line; }
  };

  Reading(const std::string& file, Purpose purpose, std::optional<int64_t> limit, Reporter& reporter)
      : dataset_(file), purpose_(purpose), limit_(limit), reporter_(reporter) {}

  void report_tallies() const;

  Dataset dataset_;
  Purpose purpose_;
  std::optional<int64_t> limit_;
  Reporter& reporter_;
  Tally cut_;
  std::map<std::string, Tally> skipped_;
  std::map<std::string, Tally> doubted_;
};

class TRAINER_API DatasetReader : public Component {
 public:
  static constexpr Kind kKind{"dataset reader"};
  using Factory = FactoryOf<DatasetReader, PretrainedStore&>;

  struct CommonOptions {
    std::optional<int64_t> max_instances;

    void describe(Fields& field);
  };

  void adopt(const CommonOptions& options, PretrainedStore& /*pretrained*/) { limit_ = options.max_instances; }

  /// The file's instances, not yet indexed. Bad input is `invalid-data`, with its line.
  [[nodiscard]] Dataset read(const TextFile& file, Purpose purpose, Reporter& reporter) const;

 protected:
  /// Gives `reading` the instances of `file`, in order.
  virtual void parse(const TextFile& file, Reading& reading) const = 0;

 private:
  std::optional<int64_t> limit_;
};

void register_classification_readers(Registry& registry);
void register_sentiment_tree_reader(Registry& registry);
void register_pair_readers(Registry& registry);
void register_choice_readers(Registry& registry);
void register_tagging_readers(Registry& registry);

}  // namespace trainer
