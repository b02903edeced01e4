#pragma once

#include <sys/types.h>

#include "tests/support/scratch.h"

namespace trainer::test {

struct Outcome {
  int status = 0;  ///< 128 + n after signal n.
  std::string out;
  std::string err;
  double peak_mebibytes = 0;  ///< The peak resident memory of the largest of its processes.
};

/// A program that runs in `folder`. It is killed if it is not waited for.
class Process {
 public:
  /// Standard error goes to the file or device `err`, if that is given.
  Process(const Strings& command, const Path& folder, const std::optional<Path>& err = std::nullopt);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  [[nodiscard]] pid_t pid() const { return pid_; }
  /// In the order in which they were started.
  [[nodiscard]] std::vector<pid_t> children() const;
  Outcome wait();

 private:
  Scratch output_;
  pid_t pid_;
};

/// False for a process that has ended, whether or not it was waited for.
[[nodiscard]] bool is_running(pid_t pid);
/// Fails the test unless `condition` becomes true within a minute.
void wait_until(const std::function<bool()>& condition);

/// Runs a script of `tests/reference`. Skips the test if the build has no Python for it.
void run_reference(const std::string& script, const Strings& arguments);
/// The same for a script that needs the real AllenNLP.
void run_allennlp(const std::string& script, const Strings& arguments);
/// The same for one that needs TensorBoard.
void run_tensorboard(const std::string& script, const Strings& arguments);
/// The same for one that needs MLflow or pyarrow, and for one that needs a browser.
void run_mlflow(const std::string& script, const Strings& arguments);
void run_browser(const std::string& script, const Strings& arguments);

/// Runs the built `trainer` in `folder`.
[[nodiscard]] Outcome run_trainer(const Strings& arguments, const Path& folder);

}  // namespace trainer::test
