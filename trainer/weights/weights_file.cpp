#include "trainer/weights/weights_file.h"

#include <fmt/format.h>

#include <bit>

#include "trainer/base/wording.h"
#include "trainer/io/cache.h"
#include "trainer/io/unpack.h"
#include "trainer/weights/safetensors.h"
#include "trainer/weights/torch_file.h"

namespace trainer {

static_assert(std::endian::native == std::endian::little, "the formats of weights are little-endian");

WeightsFile::WeightsFile(std::string name, const Blob& content) : name_(std::move(name)) {
  const bool from_torch = is_torch_file(content.view());
  try {
    if (content.view().starts_with("version https://git-lfs")) {
      throw Error(Code::invalid_weights, "it is a Git LFS pointer; run `git lfs pull`");
    }
    tensors_ = from_torch ? read_torch_file(content) : read_safetensors(content);
  } catch (const Error& error) {
    throw Error(Code::invalid_weights, fmt::format("`{}` is not a valid {} file: {}", name_,
                                                   from_torch ? "PyTorch weights" : "safetensors", error.what()));
  }
}

std::vector<std::string> WeightsFile::tensor_names() const { return keys_of(tensors_); }

void WeightsFile::rename(const std::function<std::string(const std::string&)>& new_name) {
  NamedTensors renamed;
  for (const auto& [tensor, values] : tensors_) renamed.emplace(new_name(tensor), values);
  tensors_ = std::move(renamed);
}

void WeightsFile::update(const WeightsFile& other) {
  for (const auto& [tensor, values] : other.tensors_) tensors_[tensor] = values;
}

WeightsFile open_weights(const std::string& location, Reporter& reporter) {
  const Blob content = Blob::read(cached_path(location, reporter));
  if (is_torch_file(content.view()) || !is_packed(content.view())) return {location, content};
  const Files members = unpack_all(location, content.view(), Code::invalid_archive);
  for (const char* name : {"weights.safetensors", "weights.th"}) {
    if (members.contains(name)) return {location + "!" + name, members.at(name)};
  }
  throw Error(Diagnostic(Code::invalid_archive, "the archive has no weights").in(location));
}

torch::Tensor tensor_in(const Blob& owner, std::string_view bytes, torch::Dtype type) {
  const auto count = static_cast<int64_t>(bytes.size() / c10::elementSize(type));
  if (count > 0 && reinterpret_cast<uintptr_t>(bytes.data()) % c10::elementSize(type) == 0) {
    return torch::from_blob(const_cast<char*>(bytes.data()), {count}, [owner](void*) {}, type);
  }
  torch::Tensor aligned = torch::empty({count}, type);
  std::ranges::copy(bytes.substr(0, aligned.nbytes()), static_cast<char*>(aligned.data_ptr()));
  return aligned;
}

}  // namespace trainer
