// The format: the header's size in 8 bytes, the header as JSON, and then all tensors' bytes.

#include "trainer/weights/safetensors.h"

#include <c10/util/safe_numerics.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "trainer/base/json_codec.h"
#include "trainer/io/hash.h"
#include "trainer/io/text_file.h"

namespace trainer {
namespace {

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
    {"U64", torch::kUInt64},
    {"U32", torch::kUInt32},
    {"U16", torch::kUInt16},
    {"U8", torch::kUInt8},
    {"F8_E4M3", torch::kFloat8_e4m3fn},
    {"F8_E5M2", torch::kFloat8_e5m2},
    {"C64", torch::kComplexFloat},
    {"C128", torch::kComplexDouble},  // Our own addition to the format.
    {"BOOL", torch::kBool},
});
constexpr const char* kMetadata = "__metadata__";

[[noreturn]] void reject_safetensors(const std::string& cause) { throw Error(Code::invalid_weights, cause); }

template <class Number>
std::string_view bytes_in(const Number& number) {
  return {reinterpret_cast<const char*>(&number), sizeof number};
}

/// Consumes the header at the start of `bytes`.
Json take_header(std::string_view& bytes) {
  uint64_t size = 0;
  if (bytes.size() < sizeof size) reject_safetensors("it is too short");
  std::memcpy(&size, bytes.data(), sizeof size);
  if (size > bytes.size() - sizeof size) reject_safetensors("its header is longer than the file");
  const std::string_view text = bytes.substr(sizeof size, size);
  bytes.remove_prefix(sizeof size + size);
  return parse_json_object(text, Code::invalid_weights, "");
}

torch::Tensor read_entry(const std::string& name, const Json& fields, const Blob& content, std::string_view data) {
  const auto type_name = fields.at("dtype").get<std::string>();
  const auto* stored = std::ranges::find(kStoredTypes, type_name, &StoredType::name);
  if (stored == kStoredTypes.end()) {
    reject_safetensors(fmt::format("`{}` has the type {}, which is not supported", name, type_name));
  }
  const auto integers = [&](const char* key) {
    if (std::ranges::all_of(fields.at(key), &Json::is_number_unsigned)) {
      return fields.at(key).get<std::vector<int64_t>>();
    }
    reject_safetensors(fmt::format("`{}` has an impossible {}", name, key));
  };
  const std::vector<int64_t> shape = integers("shape");
  const std::vector<int64_t> bounds = integers("data_offsets");
  if (bounds.size() != 2 || bounds[0] < 0 || bounds[0] > bounds[1] || bounds[1] > std::ssize(data)) {
    reject_safetensors(fmt::format("`{}` lies outside the file, which may be truncated", name));
  }
  auto size = static_cast<int64_t>(c10::elementSize(stored->type));
  for (int64_t reach = size; const int64_t extent : shape) {
    if (extent < 0 || c10::mul_overflows(reach, std::max<int64_t>(extent, 1), &reach)) {
      reject_safetensors(fmt::format("`{}` has an impossible shape", name));
    }
    size *= extent;
  }
  if (size != bounds[1] - bounds[0]) {
    reject_safetensors(fmt::format("`{}` has {} bytes, but its shape needs {}", name, bounds[1] - bounds[0], size));
  }
  return tensor_in(content, data.substr(static_cast<size_t>(bounds[0]), static_cast<size_t>(size)), stored->type)
      .view(shape);
}

uint32_t write_tensors(const Path& file, const NamedTensors& tensors, const std::optional<Json>& notes,
                       const std::function<void()>& on_progress) {
  // Wide types first, so that every tensor is aligned.
  std::vector<std::pair<std::string, torch::Tensor>> ordered(tensors.begin(), tensors.end());
  std::ranges::stable_sort(ordered, std::greater(), [](const auto& entry) { return entry.second.element_size(); });

  Json header = {{kMetadata, {{"format", "pt"}}}};
  size_t offset = 0;
  const auto list = [&](const std::string& name, std::string_view type, const Json& shape, size_t bytes) {
    header[name] = {{"dtype", type}, {"shape", shape}, {"data_offsets", {offset, offset + bytes}}};
    offset += bytes;
  };
  for (const auto& [name, tensor] : ordered) {
    const auto* stored = std::ranges::find(kStoredTypes, tensor.scalar_type(), &StoredType::type);
    if (stored == kStoredTypes.end()) {
      reject_safetensors(fmt::format("cannot store `{}`, whose type is {}", name, c10::toString(tensor.scalar_type())));
    }
    list(name, stored->name, tensor.sizes().vec(), tensor.nbytes());
  }
  uint32_t sum = 0;
  if (notes) {
    header[kMetadata]["trainer"] = to_text(*notes);
    list("crc32", "U8", Json::array({sizeof sum}), sizeof sum);
  }
  std::string text = to_text(header);
  text.resize((text.size() + 7) / 8 * 8, ' ');

  AtomicFile output(file);
  const auto write = [&](std::string_view bytes) {
    output.write(bytes);
    sum = checksum(bytes, sum);
  };
  write(bytes_in(uint64_t{text.size()}));
  write(text);
  for (const auto& [name, tensor] : ordered) {
    const torch::Tensor host = tensor.detach().cpu().resolve_conj().contiguous();
    write({static_cast<const char*>(host.const_data_ptr()), host.nbytes()});
    on_progress();
  }
  if (notes) output.write(bytes_in(sum));
  output.commit(on_progress);
  return sum;
}

}  // namespace

NamedTensors read_safetensors(const Blob& content) {
  std::string_view data = content.view();
  const Json header = take_header(data);
  NamedTensors tensors;
  try {
    for (const auto& [name, fields] : header.items()) {
      if (name != kMetadata) tensors[name] = read_entry(name, fields, content, data);
    }
  } catch (const Json::exception& error) {
    reject_safetensors(fmt::format("its header is malformed: {}", error.what()));
  }
  return tensors;
}

uint32_t write_safetensors(const Path& file, const NamedTensors& tensors, const std::function<void()>& on_progress) {
  return write_tensors(file, tensors, std::nullopt, on_progress);
}

void write_sealed_safetensors(const Path& file, const NamedTensors& tensors, const Json& notes,
                              const std::function<void()>& on_progress) {
  write_tensors(file, tensors, std::optional<Json>(std::in_place, notes), on_progress);
}

std::optional<Json> read_sealed_notes(std::string_view bytes) {
  if (bytes.size() <= sizeof(uint32_t)) return std::nullopt;
  const uint32_t sum = checksum(bytes.substr(0, bytes.size() - sizeof(uint32_t)));
  if (!bytes.ends_with(bytes_in(sum))) return std::nullopt;
  return std::optional<Json>(std::in_place,
                             parse_json(take_header(bytes).at(kMetadata).at("trainer").get<std::string>()));
}

}  // namespace trainer
