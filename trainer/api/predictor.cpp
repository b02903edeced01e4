#include "trainer/predictor.h"

#include <mutex>

#include "registry/plugin_loader.h"
#include "trainer/api/builtins.h"
#include "trainer/base/muted_reporter.h"
#include "trainer/inference/prediction_loop.h"
#include "trainer/inference/trained_model.h"
#include "trainer/io/location.h"
#include "trainer/kernels/autocast.h"
#include "trainer/launch/devices.h"

namespace trainer {
namespace {

Registry registry_for(const PredictorOptions& options) {
  if (options.batch_size < 1) throw Error(Code::out_of_range, "`batch_size` must be at least 1");
  Registry registry = builtin_registry();
  for (const std::string& plugin : options.plugins) load_plugin(plugin, registry);
  return registry;
}

}  // namespace

class Predictor::Engine {
 public:
  Engine(const std::string& archive, const PredictorOptions& options)
      : options_(options),
        reporter_(options.reporter == nullptr ? muted_ : *options.reporter),
        registry_(registry_for(options)),
        group_(device_for(options.cuda_device)),
        trained_({.archive = archive, .input = {}, .overrides = options.overrides}, group_.device(), registry_,
                 reporter_) {
    if (!trained_.streams()) {
      throw Error(Diagnostic(Code::unsupported, "a `Predictor` cannot run a model in Python").in(archive));
    }
    model_ = trained_.build(std::nullopt, group_.device(), reporter_);
  }

  [[nodiscard]] TextStream open(const std::string& location) const {
    return open_text(location, reporter_, trained_.reader->file_encoding());
  }

  void predict(TextStream& stream, const std::function<void(const Json&)>& sink) {
    const std::scoped_lock lock(mutex_);
    const Autocast autocast(group_.device(), trained_.numerics.amp_type(group_));
    PredictionWriter writer({.names_probabilities = options_.probabilities}, *model_, trained_.vocabulary, reporter_,
                            sink);
    const auto write = [&](const InputRow& input, const Json& prediction) { writer.write(input, prediction); };
    PredictionLoop(*model_, options_.batch_size, group_, reporter_, write, &packed_)
        .predict_stream(*trained_.reader, stream, trained_.vocabulary);
  }

 private:
  PredictorOptions options_;
  MutedReporter muted_;
  Reporter& reporter_;
  Registry registry_;
  Group group_;
  TrainedModel trained_;
  std::shared_ptr<Model> model_;
  FixedWeights::Cache packed_;
  std::mutex mutex_;
};

Predictor::Predictor(const std::string& archive, const PredictorOptions& options)
    : engine_(std::make_unique<Engine>(archive, options)) {}
Predictor::Predictor(Predictor&& other) noexcept = default;
Predictor& Predictor::operator=(Predictor&& other) noexcept = default;
Predictor::~Predictor() = default;

Json Predictor::predict_text(const std::string& text) const { return predict({{"sentence", text}}); }

Json Predictor::predict(const Json& row) const { return predict_batch(std::vector<Json>(1, row)).at(0); }

std::vector<Json> Predictor::predict_batch(const std::vector<Json>& rows) const {
  TextFile lines{"<rows>", ""};
  for (int number = 0; const Json& row : rows) {
    ++number;
    if (!row.is_object() || row.empty()) {
      throw Error(
          Diagnostic(Code::invalid_data, "a row must be an object with the reader's keys").in(lines.name, number));
    }
    lines.text += to_text(row) + "\n";
  }
  std::vector<Json> predictions;
  TextStream stream(lines);
  if (!rows.empty()) engine_->predict(stream, [&](const Json& prediction) { predictions.push_back(prediction); });
  return predictions;
}

void Predictor::predict_file(const std::string& location, const std::function<void(const Json&)>& sink) const {
  TextStream stream = engine_->open(location);
  engine_->predict(stream, sink);
}

}  // namespace trainer
