#include "trainer/kernels/zero_pages.h"

#include <c10/util/accumulate.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <mutex>

#include "trainer/kernels/runtime.h"

namespace trainer {
namespace {

std::shared_ptr<char> map_zero_pages(size_t size) {
  void* memory = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) throw std::bad_alloc();
  madvise(memory, size, MADV_NOHUGEPAGE);
  return {static_cast<char*>(memory), [size](char* start) { munmap(start, size); }};
}

/// Zeroes `memory`. It scans every page, since hooks, regularizers and the all-reduce may have written to any.
void clear_pages(char* memory, size_t size) {
  const auto page = static_cast<size_t>(sysconf(_SC_PAGESIZE));
  const std::vector<char> zeros(page);
  std::vector<uint8_t> is_written((size + page - 1) / page);
  for_blocks(std::ssize(is_written), 1, [&](int64_t block, Interval) {
    const auto index = static_cast<size_t>(block);
    is_written[index] = std::memcmp(memory + (index * page), zeros.data(), page) == 0 ? 0 : 1;
  });
  // If many pages were written, the next step will likely write them again, so `memset` beats releasing them.
  const bool is_dense = 4 * std::ranges::count(is_written, 1) > std::ssize(is_written);
  for (size_t index = 0; index < is_written.size(); ++index) {
    char* start = memory + (index * page);
    if (is_written[index] != 0 && (is_dense || madvise(start, page, MADV_DONTNEED) != 0)) std::memset(start, 0, page);
  }
}

/// Returns `size` zeroed bytes from the pool that no tensor is using.
std::shared_ptr<char> take_zero_pages(size_t size) {
  static std::mutex mutex;
  static std::multimap<size_t, std::shared_ptr<char>> pool;
  const std::scoped_lock lock(mutex);
  for (auto [entry, end] = pool.equal_range(size); entry != end; ++entry) {
    if (entry->second.use_count() > 1) continue;
    clear_pages(entry->second.get(), size);
    return entry->second;
  }
  return pool.emplace(size, map_zero_pages(size))->second;
}

torch::Tensor tensor_on(const std::shared_ptr<char>& memory, torch::IntArrayRef shape, torch::Dtype type) {
  return torch::from_blob(memory.get(), shape, [memory](void*) {}, type);
}

}  // namespace

torch::Tensor lazy_zeros_like(const torch::Tensor& tensor) {
  constexpr size_t kLarge = size_t{8} << 20U;
  if (!tensor.is_cpu() || !tensor.is_contiguous() || tensor.nbytes() < kLarge) return torch::zeros_like(tensor);
  return tensor_on(map_zero_pages(tensor.nbytes()), tensor.sizes(), tensor.scalar_type());
}

torch::Tensor recycled_zeros(torch::IntArrayRef shape) {
  const auto count = static_cast<size_t>(c10::multiply_integers(shape));
  return tensor_on(take_zero_pages(count * sizeof(float)), shape, torch::kFloat32);
}

}  // namespace trainer
