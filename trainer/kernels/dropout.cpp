#include "trainer/kernels/dropout.h"

#include <ATen/CPUGeneratorImpl.h>

#include <cmath>
#include <limits>

#include "trainer/kernels/choice.h"
#include "trainer/kernels/fused.h"
#include "trainer/kernels/runtime.h"

namespace trainer {
namespace {

torch::Tensor masked(const torch::Tensor& input, const DropMask& mask) {
  constexpr int64_t kBlock = 16384;
  torch::Tensor output = torch::empty(input.sizes(), input.options());
  const float* source = const_data(input);
  float* target = mutable_data(output);
  for_blocks(input.numel(), kBlock, [&](int64_t, Interval values) { loops().drop(mask, source, target, values); });
  return output;
}

}  // namespace

DropMask draw_mask(double rate) {
  if (rate == 0) return {};
  at::Generator generator = at::detail::getDefaultCPUGenerator();
  const std::scoped_lock lock(generator.mutex());
  return {generator.get<at::CPUGeneratorImpl>()->random64(),
          static_cast<uint32_t>(std::ceil(rate * std::numeric_limits<uint32_t>::max())),
          rate < 1 ? static_cast<float>(1 / (1 - rate)) : 0};
}

torch::Tensor drop_out(const torch::Tensor& input, double rate, bool training) {
  if (!training || rate == 0) return input;
  if (!suits_loops(input)) return torch::dropout(input, rate, true);
  return fuse("dropout", {input}, [&] {
    const DropMask mask = draw_mask(rate);
    return Fused{masked(input.contiguous(), mask), {}, [mask](const torch::Tensor& gradient, const Tensors&) {
                   return Tensors{masked(gradient, mask)};
                 }};
  });
}

}  // namespace trainer
