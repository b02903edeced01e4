#pragma once

// The stable header for running a trained model inside your own program.

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "trainer/base/api.h"
#include "trainer/base/json.h"
#include "trainer/base/reporter.h"

namespace trainer {

struct TRAINER_API PredictorOptions {
  int64_t cuda_device = -1;                 ///< A GPU id, or -1 for the CPU.
  int64_t batch_size = 32;                  ///< Rows in one pass of the model.
  bool probabilities = false;               ///< Adds "probabilities", by label.
  std::vector<std::string> overrides = {};  ///< Each as for `-o`.
  std::vector<std::string> plugins = {};    ///< Names or paths. Installed plugins are loaded automatically if needed.
  Reporter* reporter = nullptr;             ///< Gets the notes and warnings, and must outlive the predictor.
};

/// Gives the predictions that `trainer predict` prints. Bad input throws an `Error`, and leaves the predictor usable.
/// It is thread-safe: concurrent calls run one after another.
class TRAINER_API Predictor {
 public:
  /// `archive` is a `model.tar.gz`, a run's folder or a fine-tuned Hugging Face model. It must not be a Python model.
  explicit Predictor(const std::string& archive, const PredictorOptions& options = {});
  Predictor(Predictor&& other) noexcept;
  Predictor& operator=(Predictor&& other) noexcept;
  ~Predictor();

  /// For a model that reads one text.
  [[nodiscard]] Json predict_text(const std::string& text) const;
  /// `row` is an object with the reader's keys, as a line of JSON input has them.
  [[nodiscard]] Json predict(const Json& row) const;
  /// One prediction for each row. An error's line is the number of its row, from 1.
  [[nodiscard]] std::vector<Json> predict_batch(const std::vector<Json>& rows) const;
  /// Gives `sink` a prediction for each row of a file or URL, as it is read. `sink` must not call this predictor.
  void predict_file(const std::string& location, const std::function<void(const Json&)>& sink) const;

 private:
  class Engine;
  std::unique_ptr<Engine> engine_;
};

}  // namespace trainer
