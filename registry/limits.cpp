#include "registry/limits.h"

#include <fmt/format.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <fstream>
#include <system_error>

#include "trainer/base/json_codec.h"

namespace trainer {
namespace {

constexpr unsigned kEvaluationSeconds = 10;
constexpr rlim_t kEvaluationBytes = rlim_t{1} << 30U;

void limit_this_process() {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  prctl(PR_SET_DUMPABLE, 0);
  for (const int fatal : {SIGALRM, SIGABRT, SIGSEGV}) std::ignore = std::signal(fatal, SIG_DFL);
  alarm(kEvaluationSeconds);
  rlim_t pages = 0;
  rlimit memory{};
  if (!(std::ifstream("/proc/self/statm") >> pages) || getrlimit(RLIMIT_AS, &memory) != 0) return;
  memory.rlim_cur = std::min(memory.rlim_cur, (pages * static_cast<rlim_t>(getpagesize())) + kEvaluationBytes);
  setrlimit(RLIMIT_AS, &memory);
}

/// Writes `{"value": ...}` or `{"failure": ...}`. Any other exception aborts.
[[noreturn]] void evaluate_in_child(int pipe, const std::function<Json()>& evaluate) noexcept {
  limit_this_process();
  Json outcome;
  try {
    outcome["value"] = evaluate();
  } catch (const Error& error) {
    outcome = {{"failure", error.diagnostics()}};
  } catch (...) {
    std::abort();
  }
  const std::vector<uint8_t> bytes = to_cbor(outcome);
  FILE* output = fdopen(pipe, "w");
  _exit(std::fwrite(bytes.data(), 1, bytes.size(), output) == bytes.size() && std::fclose(output) == 0 ? 0 : 1);
}

[[noreturn]] void refuse_config(const Source& source, const std::string& excess) {
  throw Error(Diagnostic(Code::invalid_config, fmt::format("evaluating the config takes more than {}", excess))
                  .in(source.name)
                  .with_help("look for infinite recursion, or a huge list or string"));
}

}  // namespace

Json within_limits(const Source& source, const std::function<Json()>& evaluate) {
  std::array<int, 2> ends{};
  const pid_t child = pipe(ends.data()) == 0 ? fork() : -1;
  if (child < 0) throw std::system_error(errno, std::generic_category(), "cannot evaluate the config");
  if (child == 0) evaluate_in_child(ends[1], evaluate);

  close(ends[1]);
  std::vector<uint8_t> bytes;
  std::array<uint8_t, 65536> buffer{};
  for (ssize_t count = 0; bytes.size() <= kLargestConfig &&
                          (count = TEMP_FAILURE_RETRY(read(ends[0], buffer.data(), buffer.size()))) > 0;) {
    bytes.insert(bytes.end(), buffer.begin(), buffer.begin() + count);
  }
  if (bytes.size() > kLargestConfig) kill(child, SIGKILL);
  close(ends[0]);
  int status = 0;
  TEMP_FAILURE_RETRY(waitpid(child, &status, 0));

  const int signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
  if (bytes.size() > kLargestConfig) refuse_config(source, "64 MiB for its value, which is the limit");
  if (signal == SIGALRM) refuse_config(source, fmt::format("{} s, which is the limit", kEvaluationSeconds));
  if (signal == SIGSEGV) refuse_config(source, "the stack can hold");
  if (status != 0 || bytes.empty()) refuse_config(source, "1 GiB of memory, which is the limit");
  Json outcome = from_cbor(bytes);
  if (outcome.contains("failure")) throw Error(outcome.at("failure").get<std::vector<Diagnostic>>());
  return std::move(outcome.at("value"));
}

}  // namespace trainer
