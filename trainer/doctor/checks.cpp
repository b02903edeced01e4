#include "trainer/doctor/checks.h"

#include <fmt/format.h>
#include <torch/nn/modules/linear.h>

#include <array>
#include <chrono>

#include "trainer/base/wording.h"
#include "trainer/engine/gradient_engine.h"
#include "trainer/engine/gradients.h"
#include "trainer/launch/devices.h"

namespace trainer {
namespace {

/// A barrier. Each check ends with one, so that it is reported as passed only once all ranks have passed it.
void await_ranks(Group& group) { group.sum(torch::zeros({1})); }

/// Uses a matrix of zeros and ones, so that the result is exact in any floating-point type.
void check_matmul(torch::Dtype type, Group& group) {
  constexpr int64_t kSize = 128;
  const torch::Tensor matrix = torch::arange(kSize * kSize).square().remainder(7).remainder(2).view({kSize, kSize});
  const torch::Tensor placed = matrix.to(group.device(), type);
  if (!placed.matmul(placed).to(torch::kCPU, torch::kInt64).equal(matrix.matmul(matrix))) {
    throw Error(Diagnostic(Code::device_failed, fmt::format("a matrix multiplication in {} gives a wrong result on {}",
                                                            c10::toString(type), group.device().str()))
                    .with_help("take that GPU out of use, and look for errors in `nvidia-smi -q` and `dmesg`"));
  }
  await_ranks(group);
}

Json check_connection(Group& group, Reporter& /*reporter*/) {
  await_ranks(group);
  return {
      {"detail", fmt::format("{} on {}", counted(group.size(), "rank"), group.device().is_cpu() ? "the CPU" : "GPUs")},
      {"ranks", group.size()}};
}

Json check_kernel(Group& group, Reporter& /*reporter*/) {
  check_matmul(torch::kFloat32, group);
  return {{"detail", "a matrix multiplication is exact on each rank's device"}};
}

Json check_bfloat16(Group& group, Reporter& /*reporter*/) {
  const std::optional<Gpu> gpu = gpu_of(group.device());
  const bool has_bfloat16_everywhere = std::ranges::count(group.gather(gpu && !gpu->has_bfloat16()), Json(true)) == 0;
  check_matmul(has_bfloat16_everywhere ? torch::kBFloat16 : torch::kFloat16, group);
  return {{"detail",
           has_bfloat16_everywhere ? "works" : "not supported on all GPUs, so `use_amp` uses float16, which works"},
          {"amp_dtype", has_bfloat16_everywhere ? "bfloat16" : "float16"}};
}

Json check_all_reduce(Group& group, Reporter& /*reporter*/) {
  constexpr int kRepeats = 3;
  if (group.size() == 1) return {{"detail", "not needed with one rank"}};
  const int64_t mebibytes = group.device().is_cpu() ? 16 : 64;
  const torch::Tensor pattern = torch::arange(mebibytes << 18U, group.device()).remainder(251).to(torch::kFloat32);
  const torch::Tensor values = pattern * (group.rank() + 1);
  group.sum(values);  // NCCL connects in its first collective.
  if (!values.equal(pattern * (group.size() * (group.size() + 1) / 2))) {
    throw Error(Diagnostic(Code::communication_failed, "an all-reduce gives a wrong sum")
                    .with_help("set `NCCL_P2P_DISABLE=1`; if that helps, turn off the IOMMU or PCIe ACS"));
  }
  await_ranks(group);
  const auto start = std::chrono::steady_clock::now();
  for (int repeat = 0; repeat < kRepeats; ++repeat) group.sum(values);
  std::ignore = values[0].item<float>();  // Waits for the GPU to finish.
  const double seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() / kRepeats;
  // The bus bandwidth as nccl-tests defines it, which is comparable to a link's speed.
  const double bandwidth = static_cast<double>(values.nbytes()) * 2 * (group.size() - 1) / group.size() / seconds / 1e9;
  await_ranks(group);
  return {{"detail",
           fmt::format("{} MiB in {:.1f} ms, a bus bandwidth of {:.2f} GB/s", mebibytes, 1000 * seconds, bandwidth)},
          {"bus_bandwidth_GB_per_s", bandwidth}};
}

/// The weights of a small network after some steps of SGD, each of `batches` batches that the ranks share.
torch::Tensor train_tiny_model(Group& group, size_t batches, Reporter& reporter) {
  constexpr int64_t kSteps = 5;
  constexpr int64_t kWidth = 16;
  torch::manual_seed(0);
  torch::nn::Module model;
  const auto hidden = model.register_module("hidden", torch::nn::Linear(kWidth, kWidth));
  const auto head = model.register_module("head", torch::nn::Linear(kWidth, 1));
  model.to(group.device());
  const torch::Tensor inputs = torch::randn({kSteps, static_cast<int64_t>(batches), 8, kWidth}).to(group.device());

  GradientEngine engine(view_of(model), group, reporter);
  for (const torch::Tensor& step : inputs.unbind()) {
    for (size_t index = 0; index < batches; ++index) {
      if (!group.owns(index)) continue;
      const torch::Tensor rows = step[static_cast<int64_t>(index)];
      engine.backward({.loss = (head->forward(hidden->forward(rows).tanh()) - rows.sum(1, true)).square().mean(),
                       .synchronize = index + static_cast<size_t>(group.size()) >= batches});
    }
    const double scale = engine.finish_step().gradient_scale;
    for (const torch::Tensor& weight : model.parameters()) weight.detach().sub_(weight.grad(), 0.02 * scale);
    clear_gradients(model.parameters());
  }
  engine.check_replicas(kSteps);
  return torch::flatten_dense_tensors(model.parameters()).detach();
}

Json check_training(Group& group, Reporter& reporter) {
  constexpr double kRounding = 1e-5;
  const auto batches = static_cast<size_t>(group.size());
  Group alone(group.device());
  const torch::Tensor expected = train_tiny_model(alone, batches, reporter);
  const auto difference = (train_tiny_model(group, batches, reporter) - expected).abs().max().item<double>();
  if (!(difference < kRounding)) {
    throw Error(Diagnostic(Code::replicas_differ,
                           fmt::format("on {} a tiny model's weights differ by {:.1e} from those on one rank",
                                       counted(group.size(), "rank"), difference))
                    .with_help("set `NCCL_P2P_DISABLE=1`; if that does not help, test each GPU by itself"));
  }
  await_ranks(group);
  return {{"detail", group.size() == 1 ? "a tiny model trains reproducibly"
                                       : fmt::format("a tiny model on {} ranks matches a single rank within {:.0e}",
                                                     group.size(), kRounding)},
          {"largest_difference", difference}};
}

}  // namespace

std::span<const Check> all_checks() {
  static constexpr auto kChecks = std::to_array<Check>({{"connection", check_connection},
                                                        {"kernel", check_kernel},
                                                        {"bfloat16", check_bfloat16},
                                                        {"all-reduce", check_all_reduce},
                                                        {"training", check_training}});
  return kChecks;
}

}  // namespace trainer
