#include "trainer/diagnosis/pruning.h"

#include <fmt/format.h>
#include <malloc.h>

namespace trainer {
namespace {

/// Reading a pruned storage throws a plain `c10::Error` with the text that we set, so this prefix identifies it.
constexpr std::string_view kPrunedMark = "read of the pruned parameter ";

}  // namespace

void prune(const torch::Tensor& tensor, const std::string& name) {
  if (is_pruned(tensor)) return;
  c10::StorageImpl& storage = *tensor.storage().unsafeGetStorageImpl();
  storage.set_data_ptr_noswap(c10::DataPtr(nullptr, storage.device()));
  storage.release_data_and_set_meta_custom_data_ptr_error_msg_(fmt::format("{}{}\n", kPrunedMark, name));
  malloc_trim(0);  // Otherwise glibc would keep the freed pages.
}

bool is_pruned(const torch::Tensor& tensor) {
  return tensor.numel() > 0 && tensor.has_storage() &&
         tensor.storage().unsafeGetStorageImpl()->_mutable_data_ptr_no_checks().get() == nullptr;
}

std::optional<std::string> pruned_name_in(const std::exception& error) {
  const std::string_view text = error.what();
  const size_t mark = text.find(kPrunedMark);
  if (mark == std::string_view::npos) return std::nullopt;
  const std::string_view rest = text.substr(mark + kPrunedMark.size());
  return std::string(rest.substr(0, rest.find('\n')));
}

}  // namespace trainer
