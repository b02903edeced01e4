#include "trainer/distributed/supervisor.h"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <csignal>
#include <cstring>
#include <format>
#include <limits>
#include <list>
#include <set>
#include <system_error>

#include "registry/wording.h"
#include "trainer/distributed/backends.h"
#include "trainer/distributed/rank.h"
#include "trainer/io/text_file.h"

namespace trainer {
namespace {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

/// A rank's process, which ends with this object.
struct RankProcess {
  int rank;
  pid_t pid;
  Channel channel;
  Heartbeat heartbeat = {"its start", 0};
  bool finished = false;

  RankProcess(int rank, pid_t pid, Channel channel) : rank(rank), pid(pid), channel(std::move(channel)) {}
  RankProcess(const RankProcess&) = delete;
  RankProcess& operator=(const RankProcess&) = delete;
  ~RankProcess() { end(); }

  /// The wait status. A process that was already dying keeps its own.
  int end() {
    int status = 0;
    if (pid > 0 && kill(pid, SIGKILL) == 0) waitpid(pid, &status, 0);
    pid = 0;
    return status;
  }

  [[nodiscard]] bool is_stopped() const {
    siginfo_t info{};
    return waitid(P_PID, static_cast<id_t>(pid), &info, WSTOPPED | WNOHANG | WNOWAIT) == 0 && info.si_pid == pid;
  }
};

class Supervisor {
 public:
  Supervisor(const Job& job, Reporter& reporter) : job_(job), reporter_(reporter) {}

  void start(const RankMain& main) {
    Listener listener;
    const pid_t supervisor = getpid();
    std::fflush(nullptr);
    for (int rank = 0; rank < std::ssize(job_.devices); ++rank) {
      auto [near_end, far_end] = Channel::make_pair();
      const pid_t pid = fork();
      if (pid < 0) throw std::system_error(errno, std::generic_category(), "cannot start a rank");
      if (pid == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        if (getppid() != supervisor) _exit(1);
        close(listener.socket.release());
        run_rank(job_, rank, listener.port, far_end, main);
      }
      ranks_.emplace_back(rank, pid, std::move(near_end));
    }
    // After the forks, because the store has a thread.
    if (ranks_.size() > 1) store_ = host_store(std::move(listener));
  }

  void watch() {
    // Only time that was spent listening counts, so a job that was suspended as a whole has not stalled.
    constexpr Seconds kTick(0.1);
    Seconds silence(0);
    while (!std::ranges::all_of(ranks_, &RankProcess::finished)) {
      silence = listen(kTick) ? Seconds(0) : silence + kTick;
      if (!failure_.empty()) fail();
      if (job_.timeout && silence.count() >= *job_.timeout) throw Error(diagnose_stall());
    }
  }

 private:
  /// Handles what arrives within `patience`, and returns whether anything did.
  bool listen(Seconds patience) {
    std::vector<pollfd> channels;
    for (const RankProcess& process : ranks_) channels.push_back({process.channel.descriptor(), POLLIN, 0});
    if (poll(channels.data(), channels.size(), static_cast<int>(patience.count() * 1000)) <= 0) return false;
    for (size_t i = 0; RankProcess& process : ranks_) {
      if (channels[i++].revents == 0) continue;
      const auto messages = process.channel.receive();
      if (!messages) throw Error(diagnose_death(process));
      for (const Message& message : *messages) handle(process, message);
    }
    return true;
  }

  void handle(RankProcess& process, const Message& message) {
    switch (message.topic) {
      case Topic::heartbeat:
        process.heartbeat = message.content;
        break;
      case Topic::line:
        reporter_.say(message.content);
        break;
      case Topic::diagnostic:
        if (shown_.insert(to_text(message.content)).second) reporter_.diagnose(message.content);
        break;
      case Topic::progress:
        reporter_.progress(message.content);
        break;
      case Topic::failure:
        if (failure_.empty()) failure_ = attributed(message.content, process);
        break;
      case Topic::success:
        process.finished = true;
        break;
    }
  }

  /// Says where a failure arose that need not be the same on all ranks.
  [[nodiscard]] std::vector<Diagnostic> attributed(std::vector<Diagnostic> failure, const RankProcess& process) const {
    Diagnostic& first = failure.front();
    constexpr std::array kLocal = {Code::forward_failed, Code::backward_failed, Code::modified_in_place,
                                   Code::out_of_memory, Code::internal_error};
    if (std::ranges::count(kLocal, first.code) == 0) return failure;
    first.ranks = {process.rank};
    first.with_note(std::format("rank {} was in {}", process.rank, process.heartbeat.activity));
    if (first.code == Code::internal_error) {
      first.with_note(std::format("`{}` has the details", job_.log_of(process.rank).string()));
    }
    return failure;
  }

  [[noreturn]] void fail() {
    // An unforeseen error may be just a broken connection to a rank whose death we are about to hear of.
    const Code code = failure_.front().code;
    const auto deadline =
        Clock::now() + Seconds(code == Code::internal_error || code == Code::backward_failed ? 0.5 : 0);
    while (Clock::now() < deadline) listen(Seconds(0.05));
    throw Error(failure_);
  }

  [[nodiscard]] Diagnostic diagnose_death(RankProcess& process) const {
    const int status = process.end();
    const std::string cause =
        WIFSIGNALED(status) ? std::format("was ended by signal {} ({})", WTERMSIG(status), strsignal(WTERMSIG(status)))
                            : std::format("exited with status {}", WEXITSTATUS(status));
    Diagnostic diagnostic(Code::rank_died, std::format("rank {} {}", process.rank, cause));
    diagnostic.ranks = {process.rank};
    diagnostic.with_note("it was in " + process.heartbeat.activity);
    const Path log = job_.log_of(process.rank);
    const std::string last_line = file_exists(log) ? split(trimmed(Blob::read(log).view()), '\n').back() : "";
    if (!last_line.empty()) diagnostic.with_note(std::format("`{}` ends with: {}", log.string(), last_line));
    return diagnostic;
  }

  [[nodiscard]] Diagnostic diagnose_stall() const {
    // A stopped process is the cause. Otherwise it is whoever has not reached the collective that the others are in.
    const auto lead = [](const RankProcess& process) {
      if (process.finished) return std::numeric_limits<int64_t>::max();
      return process.is_stopped() ? -1 : process.heartbeat.collectives;
    };
    const int64_t least = lead(*std::ranges::min_element(ranks_, {}, lead));
    Diagnostic diagnostic = job_.timeout_place.diagnose(Code::rank_stalled, "");
    std::vector<std::string> names;
    for (const RankProcess& process : ranks_) {
      if (lead(process) != least) continue;
      diagnostic.ranks.push_back(process.rank);
      names.push_back(std::to_string(process.rank));
      diagnostic.with_note(
          std::format("rank {} is {}in {}", process.rank, least < 0 ? "stopped, " : "", process.heartbeat.activity));
    }
    diagnostic.message = std::format("{} {} made no progress for {} s", names.size() == 1 ? "rank" : "ranks",
                                     join(names, ", "), job_.timeout.value_or(0));
    return diagnostic.with_help("if that work really takes so long, raise `distributed.timeout`");
  }

  const Job& job_;
  Reporter& reporter_;
  c10::intrusive_ptr<c10d::Store> store_;
  std::list<RankProcess> ranks_;
  std::set<std::string> shown_;
  std::vector<Diagnostic> failure_;
};

}  // namespace

void supervise(const Job& job, Reporter& reporter, const RankMain& main) {
  Supervisor supervisor(job, reporter);
  supervisor.start(main);
  supervisor.watch();
}

}  // namespace trainer
