#pragma once

#include <torch/types.h>

#include <functional>
#include <map>
#include <string>

#include "trainer/io/files.h"

namespace trainer {

using NamedTensors = std::map<std::string, torch::Tensor>;

/// A file in the safetensors format. A damaged one is `invalid-weights`.
class SafetensorsFile {
 public:
  SafetensorsFile(std::string name, Blob content);
  explicit SafetensorsFile(const Path& file) : SafetensorsFile(file.string(), Blob::read(file)) {}

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] std::vector<std::string> tensor_names() const;
  [[nodiscard]] bool contains(const std::string& tensor) const { return entries_.contains(tensor); }
  /// A tensor that may share the file's memory, and so must not be written to.
  [[nodiscard]] torch::Tensor view(const std::string& tensor) const;

  /// Lists each tensor under the name that `new_name` gives it.
  void rename(const std::function<std::string(const std::string&)>& new_name);

 private:
  struct Entry {
    torch::Dtype type;
    std::vector<int64_t> shape;
    std::string_view bytes;
  };

  [[nodiscard]] Entry read_entry(const std::string& tensor, const Json& fields, std::string_view data) const;
  [[noreturn]] void fail(const std::string& cause) const;

  std::string name_;
  Blob content_;
  std::map<std::string, Entry> entries_;
};

/// Writes atomically. `on_progress` is called after each tensor.
void write_safetensors(const Path& file, const NamedTensors& tensors, const std::function<void()>& on_progress = [] {});

}  // namespace trainer
