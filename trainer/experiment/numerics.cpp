#include "trainer/experiment/numerics.h"

#include <ATen/Context.h>
#include <ATen/autocast_mode.h>

#include <cstdlib>

#include "trainer/data/random.h"

namespace trainer {

void NumericOptions::describe(Fields& field) {
  field("use_amp", use_amp,
        "Trains with matrix multiplications in bfloat16. The weights, and all evaluation, stay in float32.");
  field("tf32", tf32, "Lets a GPU round the inputs of float32 matrix multiplications to 10 bits.");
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

void seed_batch(int64_t seed, int64_t epoch, size_t batch, size_t phase, torch::Device device) {
  Random seeds{seed, epoch, static_cast<int64_t>(batch)};
  for (size_t earlier = 0; earlier < phase; ++earlier) seeds.next();
  const uint64_t own = seeds.next();
  for (const torch::Device seeded : {torch::Device(torch::kCPU), device}) {
    at::Generator generator = at::globalContext().defaultGenerator(seeded);
    generator.set_current_seed(own);
  }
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
