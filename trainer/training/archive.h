#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "trainer/io/files.h"
#include "trainer/text/vocabulary.h"

namespace trainer {

/// The content of `model.tar.gz`: all that a trained model needs. `docs/formats.md` describes the layout.
struct Archive {
  std::string config;  ///< JSON.
  Vocabulary vocabulary;
  Blob weights;                             ///< In the safetensors format.
  std::vector<std::string> pruned;          ///< The parameters that `weights` lacks on purpose.
  std::map<std::string, Files> pretrained;  ///< The small files of each pretrained model, by `model_name`.

  /// `on_progress` is called for every few megabytes.
  void write(const Path& file, const std::function<void()>& on_progress) const;
  /// Throws `invalid-archive`, also for a format version that is newer than this program.
  [[nodiscard]] static Archive read(const Path& file);
};

}  // namespace trainer
