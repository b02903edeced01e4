#include "trainer/experiment/numerics.h"

#include <ATen/Context.h>
#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>

#include "trainer/data/random.h"
#include "trainer/launch/devices.h"
#include "trainer/launch/half_types.h"

namespace trainer {
namespace {

void read_amp(const Node& node, NumericOptions::Amp& amp) {
  using enum NumericOptions::Amp;
  const Json& value = node.value;
  if (!node.expect(value == "auto" || value.is_boolean() || value == 0 || value == 1, "true, false or 'auto'")) return;
  amp = value == true || value == 1 ? on : off;
  if (value == "auto") amp = on_gpus;
}

}  // namespace

void NumericOptions::describe(Fields& field) {
  field
      .custom(
          "use_amp", "Mixed precision: 16-bit matrix multiplications, float32 weights. 'auto' enables it on GPUs.",
          [] { return schema::either(schema::boolean(), {{"const", "auto"}, {"title", "'auto'"}}); },
          [this](const Node& node) { read_amp(node, use_amp); })
      .defaults_to(false);
  field("amp_dtype", amp_dtype,
        "The dtype for `use_amp`. By default bfloat16, or float16 with loss scaling on a GPU without bfloat16.")
      .one_of(half_type_names());
  field("use_amp_in_validation", use_amp_in_validation,
        "Applies `use_amp` to validation and the test data too, and so to `evaluate` and `predict`.");
  field("tf32", tf32, "Lets a GPU use TF32, with its 10-bit mantissa, in float32 matrix multiplications.");
  field("deterministic", deterministic, "Uses only deterministic kernels. CPU kernels usually are.");
}

void NumericOptions::check(const Place& block) const {
  if (use_amp != Amp::off || !(block / "use_amp").is_valid()) return;
  for (const auto& [key, is_set] :
       {std::pair("amp_dtype", amp_dtype.has_value()), {"use_amp_in_validation", use_amp_in_validation}}) {
    if (!is_set || !(block / key).is_valid()) continue;
    block.report((block / key)
                     .diagnose(Code::conflicting_options, fmt::format("`{}` has no effect without `use_amp`", key),
                               Severity::warning));
  }
}

void NumericOptions::apply(torch::Device device) const {
  at::Context& context = at::globalContext();
  if (device.is_cuda()) {
    context.setAllowTF32CuBLAS(tf32);
    context.setAllowTF32CuDNN(tf32);
  }
  if (!deterministic) return;
  setenv("CUBLAS_WORKSPACE_CONFIG", ":4096:8", /*replace=*/0);
  context.setDeterministicAlgorithms(true, /*warn_only=*/false);
  context.setDeterministicCuDNN(true);
  context.setDeterministicFillUninitializedMemory(false);
}

std::optional<torch::Dtype> NumericOptions::amp_type(Group& group) const {
  if (use_amp == Amp::off || (use_amp == Amp::on_gpus && group.device().is_cpu())) return std::nullopt;
  if (amp_dtype) return half_type_named(amp_dtype);
  const std::optional<Gpu> gpu = gpu_of(group.device());
  const bool any_without_bfloat16 = std::ranges::count(group.gather(gpu && !gpu->has_bfloat16()), Json(true)) > 0;
  return any_without_bfloat16 ? torch::kFloat16 : torch::kBFloat16;
}

void NumericOptions::advise(torch::Device device, std::optional<torch::Dtype> type, const Place& block) const {
  if (tf32 && !device.is_cuda()) {
    block.report(
        (block / "tf32").diagnose(Code::conflicting_options, "`tf32` has no effect without a GPU", Severity::warning));
  }
  const std::optional<Gpu> gpu = gpu_of(device);
  if (gpu && gpu->has_bfloat16() && !(block / "use_amp").given()) {
    block.report(
        block.diagnose(Code::mixed_precision, "this run is in float32, on a GPU that has bfloat16", Severity::note)
            .with_help("`use_amp: 'auto'` is usually much faster; `use_amp: false` silences this note"));
  }
  if (gpu && !gpu->has_bfloat16() && type == torch::kBFloat16) {
    block.report(
        (block / "amp_dtype")
            .diagnose(Code::mixed_precision, fmt::format("the {} only emulates bfloat16", gpu->name), Severity::warning)
            .with_note("that may be slower than float32")
            .with_help("leave `amp_dtype` out, which gives float16 with loss scaling on this GPU"));
  }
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

}  // namespace trainer
