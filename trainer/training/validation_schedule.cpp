#include "trainer/experiment/callback.h"

namespace trainer {
namespace {

class ValidationSchedule final : public Callback {
 public:
  struct Options {
    std::optional<int64_t> validation_start;
    std::optional<int64_t> validation_interval;

    void describe(Fields& field) {
      field("validation_start", validation_start, "The first epoch that may be validated. Epochs count from 0.")
          .at_least(0);
      field("validation_interval", validation_interval, "Only epochs that are a multiple of this are validated.")
          .at_least(1);
    }
  };

  explicit ValidationSchedule(const Options& options)
      : start_(options.validation_start.value_or(0)), interval_(options.validation_interval.value_or(1)) {}

  [[nodiscard]] bool allows_validation(int64_t epoch) const override {
    return epoch >= start_ && epoch % interval_ == 0;
  }

 private:
  int64_t start_;
  int64_t interval_;
};

}  // namespace

void register_callbacks(Registry& registry) {
  registry.add<Callback, ValidationSchedule>("should_validate_callback", "Validates only some epochs.");
}

}  // namespace trainer
