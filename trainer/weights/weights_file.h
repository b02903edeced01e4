#pragma once

#include <torch/types.h>

#include <functional>
#include <map>
#include <string>

#include "trainer/base/api.h"
#include "trainer/base/reporter.h"
#include "trainer/io/files.h"

namespace trainer {

using NamedTensors = std::map<std::string, torch::Tensor>;

/// Named tensors in the safetensors format, or in either format of `torch.save`. A damaged file is `invalid-weights`.
class TRAINER_API WeightsFile {
 public:
  WeightsFile(std::string name, const Blob& content);
  explicit WeightsFile(const Path& file) : WeightsFile(file.string(), Blob::read(file)) {}

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] std::vector<std::string> tensor_names() const;
  [[nodiscard]] bool contains(const std::string& tensor) const { return tensors_.contains(tensor); }
  /// A tensor that may share the file's memory, and so must not be written to.
  [[nodiscard]] const torch::Tensor& view(const std::string& tensor) const { return tensors_.at(tensor); }

  /// Lists each tensor under the name that `new_name` gives it.
  void rename(const std::function<std::string(const std::string&)>& new_name);
  /// Takes the tensors of another file, in place of those with the same names.
  void update(const WeightsFile& other);

 private:
  std::string name_;
  NamedTensors tensors_;
};

/// The weights in a file or a model archive, by path or URL.
[[nodiscard]] TRAINER_API WeightsFile open_weights(const std::string& location, Reporter& reporter);

/// The values in `bytes`, a part of `owner`, as a flat tensor. They are copied only if they are not aligned.
[[nodiscard]] torch::Tensor tensor_in(const Blob& owner, std::string_view bytes, torch::Dtype type);

}  // namespace trainer
