#pragma once

#include <string>

#include "trainer/experiment/archive.h"
#include "trainer/io/files.h"
#include "trainer/run/checkpoints.h"
#include "trainer/text/vocabulary.h"

namespace trainer {

/// The folder that a run writes to, locked against other jobs.
class RunFolder {
 public:
  enum class Mode {
    fresh,    ///< Takes a folder that is new, empty, or left by a run that never reached step 1.
    force,    ///< Also that of any other run of ours, whose files are set aside until `mark_started`.
    recover,  ///< The same, but the files stay.
    guest,    ///< Another node owns the run, so nothing is checked or written.
  };

  /// A folder that the mode does not take is `folder-in-use`.
  RunFolder(Path folder, Mode mode);

  [[nodiscard]] const Path& path() const { return folder_; }
  [[nodiscard]] Path best_weights() const { return folder_ / "best.safetensors"; }
  [[nodiscard]] Path archive() const { return folder_ / kArchiveName; }
  [[nodiscard]] Path metrics() const { return folder_ / "metrics.json"; }
  [[nodiscard]] Path epoch_metrics(int64_t epoch) const;
  [[nodiscard]] Checkpoints checkpoints() const { return {folder_ / "checkpoints", best_weights()}; }
  /// That of the run that is being recovered, if it had started.
  [[nodiscard]] const std::optional<Json>& earlier_config() const { return earlier_config_; }
  /// Where `force` keeps the earlier run.
  [[nodiscard]] Path replaced_run() const { return folder_ / "replaced-run"; }

  void write_config(const Json& config) const;
  void write_vocabulary(const Vocabulary& vocabulary) const;
  /// Records that the run has passed all checks, and deletes the one that it replaces.
  void mark_started(const Json& config) const;
  /// Deletes the files that a killed process was writing.
  void discard_partial_files() const;

 private:
  void take_lock();
  void make_room(Mode mode);
  void write_meta(bool started) const;

  Path folder_;
  Descriptor lock_;
  std::optional<Json> earlier_config_;
};

}  // namespace trainer
