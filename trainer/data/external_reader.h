#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "trainer/data/reader.h"

// A reader whose rows are objects of another language. The plugin `python` implements this.
namespace trainer {

/// Its batches have `Batch::content`, and no features.
class ExternalSource : public BatchSource {
 public:
  virtual void index(const Vocabulary& vocabulary) = 0;
};

/// AllenNLP's ways to read the input of `predict`. By default, the model's own predictor does, if it has one.
struct PredictorChoice {
  std::optional<std::string> name = std::nullopt;
  bool use_dataset_reader = false;
};

struct DataRequest {
  std::string location;
  Purpose purpose = Purpose::supervision;
  int64_t seed = 0;  ///< For a reader that samples or shuffles.
  PredictorChoice predictor = {};
};

class ExternalReader : public DatasetReader {
 public:
  /// It starts no thread pool and uses no GPU, so the caller can still fork.
  [[nodiscard]] virtual std::shared_ptr<ExternalSource> open(const DataRequest& request, Reporter& reporter) const = 0;
  /// Builds a vocabulary from `sources`, as the config's `vocabulary` block at `block` specifies.
  [[nodiscard]] virtual Vocabulary build_vocabulary(const Place& block,
                                                    const std::vector<const ExternalSource*>& sources) const = 0;

 protected:
  void parse(const TextFile& /*file*/, Reading& /*reading*/) const final {
    throw Error(place().diagnose(Code::unsupported, "a Python dataset reader cannot be used by C++ components"));
  }
};

}  // namespace trainer
