#pragma once

#include <optional>
#include <vector>

#include "trainer/base/reporter.h"
#include "trainer/run/checkpoint_migration.h"
#include "trainer/weights/weights_file.h"

namespace trainer {

inline constexpr int kCheckpointFormatVersion = 2;

/// A place in the batch plan: the next batch to train on.
struct Position {
  int64_t epoch = 0;
  size_t batch = 0;

  auto operator<=>(const Position&) const = default;
};

/// All that a run needs to resume.
struct Snapshot {
  NamedTensors tensors;
  Json state;
};

/// A checkpoint that is intact.
struct Checkpoint {
  Path file;
  int format_version = 0;
  Position position;
  Json fingerprint;  ///< Of the config and the data.
  std::optional<uint32_t> best_checksum;

  /// Reads the snapshot, migrated to the current format. Its tensors share the file's memory.
  [[nodiscard]] Snapshot load(const ModelNames& names) const;
};

/// The `checkpoints` folder of a run. Since a later epoch replaces the run's best weights, each checkpoint has a link
/// to the best weights at its time. Only `save` and `Checkpoint::load` run tensor operations.
class Checkpoints {
 public:
  Checkpoints(Path folder, Path best_weights) : folder_(std::move(folder)), best_weights_(std::move(best_weights)) {}

  [[nodiscard]] const Path& path() const { return folder_; }
  [[nodiscard]] bool is_empty() const { return positions().empty(); }

  /// Writes atomically, and then deletes all but the newest `kept`.
  void save(const Position& position, Snapshot snapshot, const Json& fingerprint, std::optional<uint32_t> best_checksum,
            std::optional<int64_t> kept, const std::function<void()>& on_progress) const;

  /// The newest intact checkpoint, with a warning for each newer one. Nothing if there is none at all, and
  /// `invalid-checkpoint` if all are damaged. This changes no file.
  [[nodiscard]] std::optional<Checkpoint> newest(Reporter& reporter) const;

  /// Restores the run's best weights to those of `checkpoint`, and renames newer checkpoints to `.damaged`.
  void roll_back_to(const Checkpoint& checkpoint) const;

 private:
  [[nodiscard]] std::vector<Position> positions() const;
  [[nodiscard]] Path file_for(const Position& position, std::string_view suffix = "") const;

  Path folder_;
  Path best_weights_;
};

}  // namespace trainer
