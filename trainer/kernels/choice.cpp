#include "trainer/kernels/choice.h"

#include <ATen/Context.h>
#include <ATen/Version.h>
#include <ATen/autocast_mode.h>
#include <fmt/format.h>

#include <array>
#include <mutex>

#include "trainer/base/diagnostic.h"
#include "trainer/io/files.h"

namespace trainer {
namespace {

thread_local int plain_scopes = 0;

/// Counts the `PlainKernels` of all threads. The first disables libtorch's fused kernels, and the last restores them.
void count_plain_scope(int change) {
  static std::mutex mutex;
  static int scopes = 0;
  static std::array<bool, 4> were_on;
  const std::scoped_lock lock(mutex);
  at::Context& context = at::globalContext();
  if (scopes == 0) {
    were_on = {context.userEnabledFlashSDP(), context.userEnabledMemEfficientSDP(), context.userEnabledCuDNNSDP(),
               context.userEnabledCuDNN()};
  }
  scopes += change;
  plain_scopes += change;
  context.setSDPUseFlash(scopes == 0 && were_on[0]);
  context.setSDPUseMemEfficient(scopes == 0 && were_on[1]);
  context.setSDPUseCuDNN(scopes == 0 && were_on[2]);
  context.setUserEnabledCuDNN(scopes == 0 && were_on[3]);
}

bool user_wants_fast_paths() {
  const std::string choice = environment_variable("TRAINER_KERNELS").value_or("fast");
  if (choice == "fast" || choice == "plain") return choice == "fast";
  throw Error(Code::out_of_range, fmt::format("`TRAINER_KERNELS` is `{}`, but must be `fast` or `plain`", choice));
}

const Loops& choose_loops() {
#ifdef __x86_64__
  const std::string capability = at::get_cpu_capability();
  if (capability == "AVX512") return avx512::loops();
  if (capability == "AVX2") return avx2::loops();
#endif
  return portable::loops();
}

}  // namespace

bool fast_paths_are_on() {
  static const bool wanted = user_wants_fast_paths();
  return wanted && plain_scopes == 0;
}

bool suits_loops(const torch::Tensor& tensor) {
  return fast_paths_are_on() && tensor.is_cpu() && tensor.layout() == torch::kStrided &&
         tensor.scalar_type() == torch::kFloat32 && tensor.numel() > 0 &&
         !at::autocast::is_autocast_enabled(torch::kCPU);
}

const Loops& loops() {
  static const Loops& chosen = choose_loops();
  return chosen;
}

PlainKernels::PlainKernels() { count_plain_scope(1); }
PlainKernels::~PlainKernels() { count_plain_scope(-1); }

}  // namespace trainer
