#include "trainer/nn/safetensors.h"

#include <c10/util/safe_numerics.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <format>

#include "registry/diagnostic.h"

namespace trainer {
namespace {

static_assert(std::endian::native == std::endian::little, "safetensors is little-endian");

struct StoredType {
  std::string_view name;
  torch::Dtype type;
};

constexpr auto kStoredTypes = std::to_array<StoredType>({
    {"F64", torch::kFloat64},
    {"F32", torch::kFloat32},
    {"F16", torch::kFloat16},
    {"BF16", torch::kBFloat16},
    {"I64", torch::kInt64},
    {"I32", torch::kInt32},
    {"I16", torch::kInt16},
    {"I8", torch::kInt8},
    {"U8", torch::kUInt8},
    {"BOOL", torch::kBool},
});

}  // namespace

// The format: the header's size in 8 bytes, the header as JSON, and then all tensors' bytes.
SafetensorsFile::SafetensorsFile(std::string name, Blob content)
    : name_(std::move(name)), content_(std::move(content)) {
  std::string_view bytes = content_.view();
  if (bytes.starts_with("version https://git-lfs")) fail("it is a Git LFS pointer; run `git lfs pull`");
  uint64_t header_size = 0;
  if (bytes.size() < sizeof header_size) fail("it is too short");
  std::memcpy(&header_size, bytes.data(), sizeof header_size);
  bytes.remove_prefix(sizeof header_size);
  if (header_size > bytes.size()) fail("its header is longer than the file");
  try {
    const Json header = Json::parse(bytes.substr(0, header_size));
    for (const auto& [tensor, fields] : header.get_ref<const Json::object_t&>()) {
      if (tensor != "__metadata__") entries_.emplace(tensor, read_entry(tensor, fields, bytes.substr(header_size)));
    }
  } catch (const Json::exception& error) {
    fail(std::format("its header is malformed: {}", error.what()));
  }
}

SafetensorsFile::Entry SafetensorsFile::read_entry(const std::string& tensor, const Json& fields,
                                                   std::string_view data) const {
  const auto type_name = fields.at("dtype").get<std::string>();
  const auto* stored = std::ranges::find(kStoredTypes, type_name, &StoredType::name);
  if (stored == kStoredTypes.end()) {
    fail(std::format("`{}` has the type {}, which is not supported", tensor, type_name));
  }
  const auto shape = fields.at("shape").get<std::vector<int64_t>>();
  const auto [begin, end] = fields.at("data_offsets").get<std::array<uint64_t, 2>>();
  if (begin > end || end > data.size()) fail(std::format("`{}` lies outside the file, which may be cut short", tensor));
  uint64_t size = c10::elementSize(stored->type);
  for (const int64_t extent : shape) {
    if (extent < 0 || c10::mul_overflows(size, static_cast<uint64_t>(extent), &size)) {
      fail(std::format("`{}` has an impossible shape", tensor));
    }
  }
  if (size != end - begin) fail(std::format("`{}` has {} bytes, but its shape needs {}", tensor, end - begin, size));
  return {stored->type, shape, data.substr(begin, size)};
}

void SafetensorsFile::fail(const std::string& cause) const {
  throw Error(Code::invalid_weights, std::format("`{}` is not a valid safetensors file: {}", name_, cause));
}

std::vector<std::string> SafetensorsFile::tensor_names() const {
  std::vector<std::string> names;
  for (const auto& [tensor, entry] : entries_) names.push_back(tensor);
  return names;
}

torch::Tensor SafetensorsFile::view(const std::string& tensor) const {
  const Entry& entry = entries_.at(tensor);
  if (reinterpret_cast<uintptr_t>(entry.bytes.data()) % c10::elementSize(entry.type) == 0) {
    return torch::from_blob(
        const_cast<char*>(entry.bytes.data()), entry.shape, [keep = content_](void*) {}, entry.type);
  }
  torch::Tensor aligned = torch::empty(entry.shape, entry.type);
  std::ranges::copy(entry.bytes, static_cast<char*>(aligned.data_ptr()));
  return aligned;
}

void SafetensorsFile::rename(const std::function<std::string(const std::string&)>& new_name) {
  std::map<std::string, Entry> renamed;
  for (const auto& [tensor, entry] : entries_) renamed.emplace(new_name(tensor), entry);
  entries_ = std::move(renamed);
}

void write_safetensors(const Path& file, const NamedTensors& tensors, const std::function<void()>& on_progress) {
  // Wide types first, so that every tensor is aligned.
  std::vector<std::pair<std::string, torch::Tensor>> ordered(tensors.begin(), tensors.end());
  std::ranges::stable_sort(ordered, std::greater(), [](const auto& entry) { return entry.second.element_size(); });

  Json header = {{"__metadata__", {{"format", "pt"}}}};
  for (size_t offset = 0; const auto& [name, tensor] : ordered) {
    const auto* stored = std::ranges::find(kStoredTypes, tensor.scalar_type(), &StoredType::type);
    if (stored == kStoredTypes.end()) {
      throw Error(Code::invalid_weights,
                  std::format("cannot store `{}`, whose type is {}", name, c10::toString(tensor.scalar_type())));
    }
    header[name] = {
        {"dtype", stored->name}, {"shape", tensor.sizes().vec()}, {"data_offsets", {offset, offset + tensor.nbytes()}}};
    offset += tensor.nbytes();
  }
  std::string text = to_text(header);
  text.resize((text.size() + 7) / 8 * 8, ' ');

  AtomicFile output(file);
  const auto size = std::bit_cast<std::array<char, 8>>(uint64_t{text.size()});
  output.write({size.data(), size.size()});
  output.write(text);
  for (const auto& [name, tensor] : ordered) {
    const torch::Tensor host = tensor.detach().cpu().contiguous();
    output.write({static_cast<const char*>(host.const_data_ptr()), host.nbytes()});
    on_progress();
  }
  output.commit();
}

}  // namespace trainer
