#include "tests/support/process.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <fstream>
#include <thread>

#include "tests/support/paths.h"

namespace trainer::test {
namespace {

struct ProcessState {
  char state = 'X';
  pid_t parent = 0;
};

ProcessState state_of_process(const std::string& pid) {
  std::string line;
  std::getline(std::ifstream("/proc/" + pid + "/stat"), line);
  ProcessState process;
  if (!line.empty()) std::istringstream(line.substr(line.rfind(')') + 1)) >> process.state >> process.parent;
  return process;
}

void run_python_script(const char* python, const std::string& script, const Strings& arguments) {
  Strings command = {python, "-I", "-B", Path(kSourceFolder) / "tests" / "reference" / script};
  command.insert(command.end(), arguments.begin(), arguments.end());
  const Outcome outcome = Process(command, kSourceFolder).wait();
  INFO(outcome.err);
  REQUIRE(outcome.status == 0);
}

}  // namespace

Process::Process(const Strings& command, const Path& folder, const std::optional<Path>& err) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, output_.write("out", "").c_str(), O_WRONLY, 0);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, err.value_or(output_.write("err", "")).c_str(),
                                   O_WRONLY | O_NOCTTY, 0);
  Strings words = {"/usr/bin/env", "-C", folder};  // glibc 2.28 has no spawn action for `chdir`.
  words.insert(words.end(), command.begin(), command.end());
  std::vector<char*> arguments;
  for (std::string& word : words) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  const int failure = posix_spawn(&pid_, arguments.front(), &actions, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  REQUIRE(failure == 0);
}

Process::~Process() {
  if (pid_ > 0 && kill(pid_, SIGKILL) == 0) waitpid(pid_, nullptr, 0);
}

std::vector<pid_t> Process::children() const {
  std::vector<pid_t> children;
  for (const auto& entry : std::filesystem::directory_iterator("/proc")) {
    const std::string name = entry.path().filename();
    if (std::isdigit(name.front()) != 0 && state_of_process(name).parent == pid_) children.push_back(std::stoi(name));
  }
  // Sorted by distance from the parent, since process ids wrap around.
  std::ranges::sort(children, {}, [&](pid_t child) { return static_cast<unsigned>(child - pid_); });
  return children;
}

Outcome Process::wait() {
  int status = 0;
  rusage usage{};
  wait4(std::exchange(pid_, 0), &status, 0, &usage);
  return {WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status), text_of(output_ / "out"),
          text_of(output_ / "err"), static_cast<double>(usage.ru_maxrss) / 1024};
}

bool is_running(pid_t pid) {
  const char state = state_of_process(std::to_string(pid)).state;
  return state != 'X' && state != 'Z';
}

void wait_until(const std::function<bool()>& condition) {
  for (int i = 0; i < 3000 && !condition(); ++i) std::this_thread::sleep_for(std::chrono::milliseconds(20));
  REQUIRE(condition());
}

void run_reference(const std::string& script, const Strings& arguments) {
  if (!file_exists(kReferencePython)) SKIP("TRAINER_REFERENCE_PYTHON names no Python");
  run_python_script(kReferencePython, script, arguments);
}

void run_allennlp(const std::string& script, const Strings& arguments) {
  if (!file_exists(kAllenNlpPython)) SKIP("TRAINER_ALLENNLP_PYTHON names no Python");
  run_python_script(kAllenNlpPython, script, arguments);
}

void run_tensorboard(const std::string& script, const Strings& arguments) {
  if (!file_exists(kTensorBoardPython)) SKIP("TRAINER_TENSORBOARD_PYTHON names no Python");
  run_python_script(kTensorBoardPython, script, arguments);
}

void run_mlflow(const std::string& script, const Strings& arguments) {
  if (!file_exists(kMlflowPython)) SKIP("TRAINER_MLFLOW_PYTHON names no Python");
  run_python_script(kMlflowPython, script, arguments);
}

void run_browser(const std::string& script, const Strings& arguments) {
  if (!file_exists(kBrowserPython)) SKIP("TRAINER_BROWSER_PYTHON names no Python");
  run_python_script(kBrowserPython, script, arguments);
}

Outcome run_trainer(const Strings& arguments, const Path& folder) {
  Strings command = {Path(kBinaryFolder) / "trainer"};
  command.insert(command.end(), arguments.begin(), arguments.end());
  return Process(command, folder).wait();
}

}  // namespace trainer::test
