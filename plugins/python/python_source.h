#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "plugins/python/interpreter.h"
#include "trainer/data/external_reader.h"

namespace trainer::python {

/// A `trainer_host.data.Source`. The content of its batches is an `Object`.
class PythonSource final : public ExternalSource {
 public:
  /// `lines` has each row's line in the file at `location`, if that is known.
  PythonSource(Object source, std::string location, std::vector<int64_t> lines = {});

  [[nodiscard]] const Object& object() const { return source_; }

  void index(const Vocabulary& vocabulary) override;
  [[nodiscard]] size_t size() const override { return size_; }
  [[nodiscard]] Batch batch(Rows rows, c10::Device device) const override;
  [[nodiscard]] std::vector<std::string> fields() const override;
  [[nodiscard]] std::vector<int32_t> lengths(const std::string& field) const override;
  [[nodiscard]] std::string origin(const Rows& rows) const override;
  /// The file's checksum, if the location is a file. Rows are not hashed, since they may be costly or random.
  [[nodiscard]] std::map<std::string, uint64_t> checksums() const override { return checksums_; }

 private:
  [[nodiscard]] Object make_batch(const Rows& rows, c10::Device device) const;
  /// The first row that fails in a batch of its own, unless all of them do.
  [[nodiscard]] std::optional<size_t> first_failing_row(const Rows& rows) const;

  Object source_;
  std::string location_;
  std::vector<int64_t> lines_;
  size_t size_;
  std::map<std::string, uint64_t> checksums_;
  mutable std::vector<std::string> fields_;
  mutable std::map<std::string, std::vector<int32_t>> lengths_;
};

/// Wraps the Python source that `open` returns. An error names `location`.
[[nodiscard]] std::shared_ptr<ExternalSource> open_source(const std::string& location,
                                                          const std::function<Json()>& open,
                                                          std::vector<int64_t> lines = {});

/// Convert to and from a `SavedVocabulary` of `trainer_host.allennlp_data`.
[[nodiscard]] Json vocabulary_to_json(const Vocabulary& vocabulary);
[[nodiscard]] Vocabulary vocabulary_from_json(const Json& saved);

}  // namespace trainer::python
