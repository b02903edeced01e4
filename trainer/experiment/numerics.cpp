#include "trainer/experiment/numerics.h"

#include <ATen/Context.h>
#include <ATen/autocast_mode.h>

#include <cstdlib>

namespace trainer {

void NumericOptions::describe(Fields& field) {
  field("use_amp", use_amp, "Trains with products in bfloat16. The weights, and all evaluation, stay in float32.");
  field("tf32", tf32, "Lets a GPU round the factors of float32 products to 10 bits.");
  field("deterministic", deterministic, "Uses only kernels that repeat their results. Those of the CPU usually do.");
}

void NumericOptions::apply(torch::Device device, const Place& block) const {
  at::Context& context = at::globalContext();
  if (device.is_cuda()) {
    context.setAllowTF32CuBLAS(tf32);
    context.setAllowTF32CuDNN(tf32);
  } else if (tf32) {
    block.report(
        (block / "tf32").diagnose(Code::conflicting_options, "`tf32` has no effect without a GPU", Severity::warning));
  }
  if (!deterministic) return;
  setenv("CUBLAS_WORKSPACE_CONFIG", ":4096:8", /*replace=*/0);
  context.setDeterministicAlgorithms(true, /*warn_only=*/false);
  context.setDeterministicCuDNN(true);
  context.setDeterministicFillUninitializedMemory(false);
}

Autocast::Autocast(torch::Device device, bool wanted) : device_(device.type()), wanted_(wanted) {
  if (!wanted_) return;
  at::autocast::set_autocast_dtype(device_, torch::kBFloat16);
  at::autocast::set_autocast_enabled(device_, true);
}

Autocast::~Autocast() {
  if (wanted_) at::autocast::set_autocast_enabled(device_, false);
}

}  // namespace trainer
