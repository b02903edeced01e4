#include "trainer/weights/torch_file.h"

#include <c10/util/safe_numerics.h>
#include <fmt/format.h>

#include <cstring>

#include "trainer/io/unpack.h"
#include "trainer/weights/pickle.h"

namespace trainer {
namespace {

constexpr std::string_view kZipMagic = "PK\x03\x04";
constexpr std::string_view kLegacyMagic = "\x8A\x0A\x6C\xFC\x9C\x46\xF9\x20\x6A\xA8\x50\x19";

[[noreturn]] void reject_torch_file(const std::string& cause) { throw Error(Code::invalid_weights, cause); }

/// A view of a storage, as the pickle describes it.
struct TensorRecord {
  std::string storage;
  torch::Dtype type = torch::kFloat32;
  int64_t offset = 0;
  std::vector<int64_t> shape;
  std::vector<int64_t> strides;

  [[nodiscard]] torch::Tensor view_in(const torch::Tensor& values, const std::string& name) const {
    // The last element must lie inside the storage, and the number of elements must not overflow.
    bool fits = shape.size() == strides.size() && offset <= values.numel();
    int64_t room = values.numel() - offset - 1;
    int64_t count = 1;
    for (size_t i = 0; fits && i < shape.size(); ++i) {
      int64_t reach = 0;
      fits = !c10::mul_overflows(count, std::max<int64_t>(shape[i], 1), &count) && count < int64_t{1} << 48U &&
             !c10::mul_overflows(std::max<int64_t>(shape[i] - 1, 0), strides[i], &reach);
      if (fits && room >= 0) room -= reach;
    }
    if (fits && std::ranges::count(shape, 0) > 0) return torch::empty(shape, type);
    if (!fits || room < 0) reject_torch_file(fmt::format("`{}` lies outside its storage", name));
    return values.as_strided(shape, strides, offset);
  }
};

/// Finds the tensors in a pickled state dict.
class StateDict {
 public:
  explicit StateDict(std::string_view& bytes) : pickle_(bytes) {
    const Value& root = pickle_.root();
    if (root.kind != Kind::dictionary && callee_of(root) != "collections.OrderedDict") reject(root, "it");
    for (size_t i = 0; i + 1 < root.entries.size(); i += 2) {
      add(pickle_.at(root.entries[i]), pickle_.at(root.entries[i + 1]));
    }
    // Python 2 gave an OrderedDict its entries as a list of pairs.
    if (root.kind != Kind::call || item(root, 1).items.empty()) return;
    for (const size_t pair : item(item(root, 1), 0).items) add(item(pickle_.at(pair), 0), item(pickle_.at(pair), 1));
  }

  [[nodiscard]] torch::Dtype type_of(std::string_view storage) const {
    const auto type = types_.find(storage);
    if (type == types_.end()) reject_torch_file("it has a storage that no tensor uses");
    return type->second;
  }

  [[nodiscard]] NamedTensors tensors(const std::function<torch::Tensor(const std::string&)>& read_storage) const {
    NamedTensors storages;
    for (const auto& [key, type] : types_) storages[key] = read_storage(key);
    NamedTensors result;
    for (const auto& [name, record] : records_) result[name] = record.view_in(storages.at(record.storage), name);
    return result;
  }

 private:
  using Value = Pickle::Value;
  using Kind = Pickle::Kind;

  [[nodiscard]] const Value& item(const Value& value, size_t index) const {
    if (index >= value.items.size()) reject_torch_file("its pickle does not describe tensors");
    return pickle_.at(value.items[index]);
  }

  [[nodiscard]] std::string callee_of(const Value& value) const {
    return value.kind == Kind::call ? fmt::format("{}.{}", item(value, 0).module, item(value, 0).text) : "";
  }

  [[noreturn]] void reject(const Value& value, const std::string& subject) const {
    const std::string found =
        value.kind == Kind::call ? fmt::format("a call of `{}`", callee_of(value)) : "something else";
    reject_torch_file(fmt::format("only a dictionary of tensors is read, and {} is {}", subject, found));
  }

  static int64_t count_in(const Value& value) {
    if (value.kind != Kind::integer || value.number < 0) reject_torch_file("a tensor has an impossible size");
    return value.number;
  }

  [[nodiscard]] std::vector<int64_t> counts_in(const Value& list) const {
    constexpr size_t kMostDimensions = 64;
    if (list.items.size() > kMostDimensions) reject_torch_file("a tensor has an impossible size");
    std::vector<int64_t> counts;
    for (const size_t index : list.items) counts.push_back(count_in(pickle_.at(index)));
    return counts;
  }

  static torch::Dtype type_named(std::string_view name) {
    static const std::map<std::string_view, torch::Dtype> types = {
        {"FloatStorage", torch::kFloat32},     {"DoubleStorage", torch::kFloat64}, {"HalfStorage", torch::kFloat16},
        {"BFloat16Storage", torch::kBFloat16}, {"LongStorage", torch::kInt64},     {"IntStorage", torch::kInt32},
        {"ShortStorage", torch::kInt16},       {"CharStorage", torch::kInt8},      {"ByteStorage", torch::kUInt8},
        {"BoolStorage", torch::kBool}};
    if (!types.contains(name)) reject_torch_file(fmt::format("it has a `{}`, which is not supported", name));
    return types.at(name);
  }

  void add(const Value& key, const Value& value) {
    const std::string name(key.text);
    const Value& tensor = callee_of(value) == "torch._utils._rebuild_parameter" ? item(item(value, 1), 0) : value;
    const std::string maker = callee_of(tensor);
    if (maker != "torch._utils._rebuild_tensor_v2" && maker != "torch._utils._rebuild_tensor") {
      reject(tensor, "`" + name + "`");
    }
    const Value& arguments = item(tensor, 1);
    // The persistent id is ("storage", type, key, device, size). The oldest files add a view: (key, offset, size).
    const Value& id = item(item(arguments, 0), 0);
    TensorRecord record{std::string(item(id, 2).text), type_named(item(id, 1).text), count_in(item(arguments, 1)),
                        counts_in(item(arguments, 2)), counts_in(item(arguments, 3))};
    if (id.items.size() > 5 && item(id, 5).kind == Kind::sequence &&
        c10::add_overflows(record.offset, count_in(item(item(id, 5), 1)), &record.offset)) {
      reject_torch_file("a tensor has an impossible size");
    }
    if (types_.try_emplace(record.storage, record.type).first->second != record.type) {
      reject_torch_file("a storage has two types");
    }
    records_[name] = std::move(record);
  }

  Pickle pickle_;
  std::map<std::string, TensorRecord> records_;
  std::map<std::string, torch::Dtype, std::less<>> types_;
};

NamedTensors read_zip_format(const Blob& content) {
  const Files all = unpack_all("", content.view(), Code::invalid_weights);
  const Files members =
      all.empty() ? all : files_under(all, all.begin()->first.substr(0, all.begin()->first.find('/')));
  const auto member = [&](const std::string& name) -> const Blob& {
    if (!members.contains(name)) reject_torch_file(fmt::format("it has no `{}`", name));
    return members.at(name);
  };
  if (members.contains("byteorder") && member("byteorder").view() != "little") reject_torch_file("it is big-endian");
  std::string_view bytes = member("data.pkl").view();
  const StateDict state(bytes);
  return state.tensors([&](const std::string& key) {
    const Blob& storage = member("data/" + key);
    return tensor_in(storage, storage.view(), state.type_of(key));
  });
}

// Five pickles: a magic number, a version, system information, the object, and the keys of the storages. Then each
// storage follows as its number of elements in 8 bytes, and the elements.
NamedTensors read_legacy_format(const Blob& content) {
  std::string_view rest = content.view();
  for (int skipped = 0; skipped < 3; ++skipped) std::ignore = Pickle(rest);
  const StateDict state(rest);
  const Pickle keys(rest);
  NamedTensors storages;
  for (const size_t index : keys.root().items) {
    const std::string_view key = keys.at(index).text;
    const size_t width = c10::elementSize(state.type_of(key));
    uint64_t count = 0;
    if (rest.size() >= sizeof count) std::memcpy(&count, rest.data(), sizeof count);
    if (rest.size() < sizeof count || count > (rest.size() - sizeof count) / width) {
      reject_torch_file("it is truncated");
    }
    storages[std::string(key)] = tensor_in(content, rest.substr(sizeof count, count * width), state.type_of(key));
    rest.remove_prefix(sizeof count + (count * width));
  }
  return state.tensors([&](const std::string& key) {
    if (!storages.contains(key)) reject_torch_file("a tensor's storage is missing");
    return storages.at(key);
  });
}

}  // namespace

bool is_torch_file(std::string_view bytes) {
  constexpr size_t kLongestPreamble = 11;  // The protocol, and a frame.
  return bytes.starts_with(kZipMagic) ||
         bytes.substr(0, kLongestPreamble + kLegacyMagic.size()).find(kLegacyMagic) != std::string_view::npos;
}

NamedTensors read_torch_file(const Blob& content) {
  return content.view().starts_with(kZipMagic) ? read_zip_format(content) : read_legacy_format(content);
}

}  // namespace trainer
