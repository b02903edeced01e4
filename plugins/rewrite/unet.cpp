#include "unet.h"

#include <torch/nn/modules/batchnorm.h>

#include "convolution.h"

namespace trainer::rewrite {

/// Two rounds of convolution, BatchNorm and ReLU.
class UNet::Block final : public torch::nn::Module {
 public:
  Block(int64_t inputs, int64_t outputs)
      : conv1_(register_module("conv1", std::make_shared<Convolution>(inputs, outputs))),
        norm1_(register_module("norm1", std::make_shared<Norm>(outputs))),
        conv2_(register_module("conv2", std::make_shared<Convolution>(outputs, outputs))),
        norm2_(register_module("norm2", std::make_shared<Norm>(outputs))) {}

  [[nodiscard]] torch::Tensor forward(const torch::Tensor& cells, const torch::Tensor& neighbours) const {
    const torch::Tensor hidden = normalize(*norm1_, conv1_->forward(cells, neighbours)).relu_();
    return normalize(*norm2_, conv2_->forward(hidden, neighbours)).relu_();
  }

 private:
  using Norm = torch::nn::BatchNorm1dImpl;

  /// A batch of one small grid shrinks to a single cell, which has no variance. It gets the running statistics.
  static torch::Tensor normalize(Norm& norm, const torch::Tensor& cells) {
    if (cells.size(0) > 1) return norm.forward(cells);
    return ((cells - norm.running_mean) * (norm.running_var + norm.options.eps()).rsqrt() * norm.weight) + norm.bias;
  }

  std::shared_ptr<Convolution> conv1_;
  std::shared_ptr<Norm> norm1_;
  std::shared_ptr<Convolution> conv2_;
  std::shared_ptr<Norm> norm2_;
};

UNet::UNet(int64_t inputs, int64_t width, int64_t classes)
    : down1_(register_module("down1", std::make_shared<Block>(inputs, width))),
      down2_(register_module("down2", std::make_shared<Block>(width, 2 * width))),
      down3_(register_module("down3", std::make_shared<Block>(2 * width, 2 * width))),
      up2_(register_module("up2", std::make_shared<Block>(4 * width, width))),
      up1_(register_module("up1", std::make_shared<Block>(2 * width, width / 2))),
      output_(register_module("output", std::make_shared<torch::nn::LinearImpl>(width / 2, classes))) {}

torch::Tensor UNet::forward(const torch::Tensor& cells, const Shapes& shapes) const {
  const Shapes halves = halved(shapes);
  const torch::Tensor fine = neighbours_in(shapes, cells.device());
  const torch::Tensor middle = neighbours_in(halves, cells.device());
  const torch::Tensor coarse = neighbours_in(halved(halves), cells.device());
  const torch::Tensor down1 = down1_->forward(cells, fine);
  const torch::Tensor down2 = down2_->forward(max_pool(down1, shapes), middle);
  const torch::Tensor down3 = down3_->forward(max_pool(down2, halves), coarse);
  const torch::Tensor up2 = up2_->forward(torch::cat({down2, upsample(down3, halves)}, 1), middle);
  return output_->forward(up1_->forward(torch::cat({down1, upsample(up2, shapes)}, 1), fine));
}

}  // namespace trainer::rewrite
