#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "trainer/io/files.h"
#include "trainer/report/outline.h"

namespace trainer {

/// The content of `model.tar.gz`, ours or AllenNLP's. `docs/formats.md` describes the layout.
struct Archive {
  Json config;
  Files vocabulary;
  Blob weights;
  std::vector<std::string> pruned = {};          ///< The parameters that are left out of `weights`.
  std::map<std::string, Files> pretrained = {};  ///< The small files of each pretrained model, by `model_name`.
  std::vector<std::string> plugins = {};         ///< The plugins that the reader and the model need.
  Outline outline = {};                          ///< At the end of training. AllenNLP's archives have none.
  std::string weights_name = "weights.safetensors";
  std::map<std::string, std::string> commits = {};       ///< Each hub model's commit, by `model_name`.
  std::map<std::string, int64_t> vocabulary_sizes = {};  ///< By namespace. Archives of the first release have none.
  std::vector<std::string> python_packages = {};         ///< The run's `--include-package` values, for help messages.
  bool is_ours = true;                                   ///< Written by this program, and therefore self-contained.

  /// `on_progress` is called every few megabytes.
  void write(const Path& file, const std::function<void()>& on_progress) const;
  /// Also takes the folder of a finished run. Throws `invalid-archive`, also for a format version that is newer than
  /// this program.
  [[nodiscard]] static Archive read(const Path& file);
  /// Resolves a run's folder to the archive in it. Any other path is returned unchanged.
  [[nodiscard]] static Path file_at(const Path& file_or_folder);
};

inline constexpr const char* kArchiveName = "model.tar.gz";

}  // namespace trainer
