#pragma once

#include <optional>
#include <vector>

#include "trainer/io/files.h"

namespace trainer {

/// Each finished epoch's batch count and score, for replaying the schedulers. So that checkpoints do not grow with the
/// run, each hundred epochs go into a file in `checkpoints/epochs`, and a checkpoint holds the rest and those files'
/// checksum.
class EpochLog {
 public:
  struct Entry {
    size_t batches = 0;
    std::optional<double> score;
  };

  void add(const Entry& entry) { entries_.push_back(entry); }
  [[nodiscard]] const std::vector<Entry>& entries() const { return entries_; }

  /// Writes the files that are due into the folder `checkpoints`, and returns the checkpoint's part.
  [[nodiscard]] Json save(const Path& checkpoints);
  /// All entries, given the `part` that `save` returned. Missing or damaged files are `invalid-checkpoint`.
  [[nodiscard]] static Json load(const Json& part, const Path& checkpoints);
  /// Takes the result of `load`.
  void restore(const Json& entries);

 private:
  std::vector<Entry> entries_;
  size_t files_ = 0;
  uint32_t checksum_ = 0;
};

}  // namespace trainer
