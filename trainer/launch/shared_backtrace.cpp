#include "trainer/launch/shared_backtrace.h"

#include <execinfo.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cpptrace/basic.hpp>
#include <cpptrace/utils.hpp>
#include <csignal>
#include <filesystem>

namespace trainer {

struct SharedBacktrace::Content {
  std::array<void*, 96> addresses;
  std::atomic<int> count;
};

namespace {

constexpr int kStackSignal = SIGUSR2;
SharedBacktrace::Content* armed_backtrace = nullptr;

void record_stack(int signal) {
  if (armed_backtrace->count == 0) {
    armed_backtrace->count =
        backtrace(armed_backtrace->addresses.data(), static_cast<int>(armed_backtrace->addresses.size()));
  }
  if (signal != kStackSignal) raise(signal);  // The handler has been reset, so this ends the process.
}

}  // namespace

SharedBacktrace::SharedBacktrace() {
  void* memory = mmap(nullptr, sizeof(Content), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) throw std::bad_alloc();
  content_.reset(std::construct_at(static_cast<Content*>(memory)),
                 [](Content* content) { munmap(content, sizeof(Content)); });
}

void SharedBacktrace::arm() const {
  armed_backtrace = content_.get();
  backtrace(armed_backtrace->addresses.data(), 1);  // The first call loads a library, which a handler must not do.
  static std::array<char, size_t{1} << 17U> alternate_stack;  // Lets the handler run after a stack overflow.
  const stack_t stack{alternate_stack.data(), 0, alternate_stack.size()};
  sigaltstack(&stack, nullptr);
  for (const int signal : {kStackSignal, SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT}) {
    struct sigaction action{};
    action.sa_handler = record_stack;
    action.sa_flags = SA_ONSTACK | (signal == kStackSignal ? SA_RESTART : static_cast<int>(SA_RESETHAND));
    sigaction(signal, &action, nullptr);
  }
}

void SharedBacktrace::request(pid_t pid) {
  syscall(SYS_tgkill, pid, pid, kStackSignal);  // glibc 2.28, as on RHEL 8, has no wrapper.
  kill(pid, SIGCONT);
}

bool SharedBacktrace::is_filled() const { return content_->count > 0; }

std::vector<std::string> SharedBacktrace::frames() const {
  constexpr size_t kHandlerFrames = 2;
  constexpr size_t kMaxNameLength = 100;
  cpptrace::raw_trace trace;
  for (size_t i = kHandlerFrames; std::cmp_less(i, content_->count.load()); ++i) {
    // A return address is that of the instruction after the call.
    trace.frames.push_back(reinterpret_cast<cpptrace::frame_ptr>(content_->addresses.at(i)) -
                           (i > kHandlerFrames ? 1 : 0));
  }
  std::vector<std::string> lines;
  for (const cpptrace::stacktrace_frame& frame : trace.resolve()) {
    const std::string name =
        frame.symbol.empty() ? fmt::format("{:#x}", frame.object_address) : cpptrace::prune_symbol(frame.symbol);
    const std::string file = std::filesystem::path(frame.filename).filename();
    lines.push_back(fmt::format("{} ({}{})", name.substr(0, kMaxNameLength), file,
                                frame.line.has_value() ? fmt::format(":{}", frame.line.value()) : ""));
  }
  return lines;
}

}  // namespace trainer
