#include "trainer/launch/local_ranks.h"

#include <fmt/format.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstring>
#include <fstream>
#include <system_error>
#include <thread>

#include "trainer/base/wording.h"
#include "trainer/io/text_file.h"
#include "trainer/launch/rank.h"

namespace trainer {
namespace {

/// How many processes the OOM killer has killed: in this cgroup, or else on the machine.
int64_t count_oom_kills() {
  std::string membership;
  std::getline(std::ifstream("/proc/self/cgroup"), membership);
  const std::string group = membership.starts_with("0::") ? membership.substr(3) : "/none";
  for (const std::string& file : {"/sys/fs/cgroup" + group + "/memory.events", std::string("/proc/vmstat")}) {
    std::ifstream counters(file);
    std::string name;
    for (int64_t count = 0; counters >> name >> count;) {
      if (name == "oom_kill") return count;
    }
  }
  return 0;
}

/// The text of `log` from the offset `start`, cut to its last `max_bytes`.
std::string log_tail(const Path& log, size_t start, size_t max_bytes) {
  if (std::error_code ignored; !std::filesystem::is_regular_file(log, ignored)) return {};
  const Blob content = Blob::read(log);
  const size_t size = content.view().size();
  return std::string(content.view().substr(std::clamp(start, size - std::min(size, max_bytes), size)));
}

constexpr size_t kMaxPythonStackBytes = 50'000;

/// The frames that Python's `faulthandler` has logged, outside PyTorch and the plugin, and then the `native` ones.
std::vector<std::string> with_python_frames(const Path& log, size_t start, const std::vector<std::string>& native) {
  const std::string end = log_tail(log, start, kMaxPythonStackBytes);
  const size_t stack = std::min(end.rfind("Stack (most recent call first):"), end.size());
  std::vector<std::string> frames;
  for (const std::string& line : split(end.substr(stack), '\n')) {
    const bool is_hidden =
        line.find("/torch/") != std::string::npos || line.find("/trainer_host/") != std::string::npos;
    if (line.starts_with("  File ") && !is_hidden) frames.emplace_back(trimmed(line));
  }
  frames.insert(frames.end(), native.begin(), native.end());
  return frames;
}

std::vector<std::string> last_lines(const Path& log, size_t start) {
  constexpr size_t kMaxLines = 5;
  constexpr size_t kMaxBytes = 1500;
  std::string text = log_tail(log, start, kMaxPythonStackBytes);
  text.resize(std::min(text.rfind("Fatal Python error: "), text.size()));  // Its frames are shown with the stack.
  const std::string_view end = trimmed(std::string_view(text).substr(text.size() - std::min(text.size(), kMaxBytes)));
  std::vector<std::string> lines = end.empty() ? std::vector<std::string>() : split(end, '\n');
  if (lines.size() > kMaxLines) lines.erase(lines.begin(), lines.end() - kMaxLines);
  return lines;
}

}  // namespace

int LocalRanks::Process::end() {
  int status = 0;
  if (pid > 0 && kill(pid, SIGKILL) == 0) waitpid(pid, &status, 0);
  pid = 0;
  return status;
}

LocalRanks::LocalRanks(const Placement& placement, const Job& job, const Rendezvous& rendezvous, const RankMain& main)
    : job_(job), initial_oom_kills_(count_oom_kills()) {
  const pid_t supervisor = getpid();
  std::fflush(nullptr);
  for (size_t index = 0; index < placement.devices.size(); ++index) {
    const int rank = rendezvous.rank + static_cast<int>(index);
    auto [parent_end, child_end] = Channel::make_pair();
    std::error_code no_log;
    const size_t logged = std::filesystem::file_size(job.log_of(rank), no_log);
    Process& process = processes_.emplace_back(rank, std::move(parent_end), no_log ? 0 : logged);
    process.pid = fork();
    if (process.pid < 0) throw std::system_error(errno, std::generic_category(), "cannot start a rank");
    if (process.pid > 0) continue;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != supervisor) _exit(1);
    process.stack.arm();
    run_rank(placement, job, rendezvous, index, child_end, main);
  }
}

// Kills all ranks before reaping any, so that none has time to report a broken connection.
LocalRanks::~LocalRanks() { signal_all(SIGKILL); }

std::vector<int> LocalRanks::descriptors() const {
  std::vector<int> open;
  for (const Process& process : processes_) {
    if (process.pid > 0) open.push_back(process.channel.descriptor());
  }
  return open;
}

std::vector<Message> LocalRanks::collect() {
  constexpr int kMaxMessagesPerRank = 1000;
  std::vector<Message> messages;
  for (Process& process : processes_) {
    if (process.pid == 0) continue;
    // Waiting for end of file is not enough: a child process of the rank may hold the channel open.
    siginfo_t exited{};
    waitid(P_PID, static_cast<id_t>(process.pid), &exited, WEXITED | WNOHANG | WNOWAIT);
    for (int count = 0; count < kMaxMessagesPerRank; ++count) {
      std::optional<Message> message = process.channel.receive();
      if (!message) break;
      messages.push_back({message->topic, std::move(message->content), process.rank});
    }
    if (process.channel.is_closed() || exited.si_pid != 0) messages.push_back(exit_report(process, process.end()));
  }
  return messages;
}

Message LocalRanks::exit_report(Process& process, int status) const {
  const int signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
  const std::string cause = signal != 0 ? fmt::format("was ended by signal {} ({})", signal, strsignal(signal))
                                        : fmt::format("exited with status {}", WEXITSTATUS(status));
  const Path log = job_.log_of(process.rank);
  return {Topic::death,
          {{"cause", cause},
           {"signal", signal},
           {"status", status},
           {"out_of_memory", signal == SIGKILL && count_oom_kills() > initial_oom_kills_},
           {"log", log.string()},
           {"last_lines", last_lines(log, process.log_start)},
           {"stack", with_python_frames(log, process.log_start, process.stack.frames())}},
          process.rank};
}

void LocalRanks::signal_all(int signal) const {
  for (const Process& process : processes_) {
    if (process.pid > 0) kill(process.pid, signal);
  }
}

std::vector<int> LocalRanks::stopped() const {
  std::vector<int> ranks;
  for (const Process& process : processes_) {
    siginfo_t info{};
    if (process.pid > 0) waitid(P_PID, static_cast<id_t>(process.pid), &info, WSTOPPED | WNOHANG | WNOWAIT);
    if (info.si_pid != 0) ranks.push_back(process.rank);
  }
  return ranks;
}

std::vector<Message> LocalRanks::stacks_of(const std::vector<int>& ranks) const {
  std::vector<const Process*> asked;
  for (const Process& process : processes_) {
    if (process.pid == 0 || std::ranges::count(ranks, process.rank) == 0) continue;
    SharedBacktrace::request(process.pid);
    asked.push_back(&process);
  }
  const auto has_answered = [](const Process* process) { return process->stack.is_filled(); };
  for (int waited = 0; waited < 100 && !std::ranges::all_of(asked, has_answered); ++waited) {
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  std::vector<Message> stacks;
  for (const Process* process : asked) {
    const auto frames = with_python_frames(job_.log_of(process->rank), process->log_start, process->stack.frames());
    stacks.push_back({Topic::stack, frames, process->rank});
  }
  return stacks;
}

}  // namespace trainer
