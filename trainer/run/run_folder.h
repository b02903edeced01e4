#pragma once

#include <string>

#include "trainer/experiment/archive.h"
#include "trainer/io/files.h"
#include "trainer/run/checkpoints.h"
#include "trainer/text/vocabulary.h"

namespace trainer {

/// The folder that a run writes to, locked against other jobs.
///
/// A run that replaces another begins in `replacing-run`. When its ranks are about to start, it moves into the folder,
/// and the old run moves to `replaced-run`. It is restored if the new run fails, and deleted once that has finished.
class RunFolder {
 public:
  enum class Mode {
    fresh,          ///< Accepts a folder that is new, empty, or left by a run that never reached step 1.
    force,          ///< Also accepts a folder with a run of ours, and replaces that run.
    recover,        ///< Like `force`, but resumes that run, or a failed replacement of it.
    force_restart,  ///< For a launcher's restart of a job with `force`: it resumes that job's run, and never the old.
    guest,          ///< Another node owns the run, so nothing is checked or written.
  };

  /// A folder that the mode does not accept is `folder-in-use`. `may_resume` says whether a failed replacement with
  /// that config is the run to recover.
  RunFolder(Path folder, Mode mode, const std::function<bool(const Json&)>& may_resume = {});

  /// As the user named it.
  [[nodiscard]] const Path& root() const { return root_; }
  /// Where the run's files are now.
  [[nodiscard]] const Path& path() const { return folder_; }
  [[nodiscard]] Path best_weights() const { return folder_ / "best.safetensors"; }
  [[nodiscard]] Path archive() const { return folder_ / kArchiveName; }
  [[nodiscard]] Path metrics() const { return folder_ / "metrics.json"; }
  [[nodiscard]] Path epoch_metrics(int64_t epoch) const;
  [[nodiscard]] Checkpoints checkpoints() const { return {folder_ / "checkpoints", best_weights()}; }
  /// The config of the run that is being recovered, if it had started.
  [[nodiscard]] const std::optional<Json>& earlier_config() const { return earlier_config_; }

  /// The hub commits that `mark_started` recorded. A folder of the first release has none.
  [[nodiscard]] std::map<std::string, std::string> commits() const;
  /// The data's fingerprint, if the run has finished and still has its results.
  [[nodiscard]] std::optional<Json> data_of_finished_run() const;
  /// The namespaces of labels, as they were written.
  [[nodiscard]] Vocabulary read_labels() const;

  void write_config(const Json& config) const;
  void write_vocabulary(const Vocabulary& vocabulary) const;
  /// Records that the run has passed all checks, with its data's fingerprint and its hub models' commits.
  void mark_started(const Json& config, const Json& data, const std::map<std::string, std::string>& commits) const;
  /// Also deletes the run that this one replaces.
  void mark_finished() const;
  [[nodiscard]] bool has_started() const;

  /// Moves a replacement into the folder. Returns where the old run was moved, or nothing if there is none.
  std::optional<Path> take_over();
  /// Undoes `take_over`, if that moved a run.
  void undo_take_over();

 private:
  void check_is_ours() const;
  void take_lock();
  void resume_or_replace(Mode mode, const std::function<bool(const Json&)>& may_resume);
  void update_meta(const Json& changes) const;

  Path root_;
  Path folder_;
  Descriptor lock_;
  std::optional<Json> earlier_config_;
  bool has_taken_over_ = false;
};

}  // namespace trainer
