#include "trainer/doctor/doctor.h"

#include <iostream>

#include "trainer/cli/commands.h"
#include "trainer/io/console.h"

namespace trainer {
namespace {

/// Prints the findings to standard output, or to standard error under `--json`.
class FindingsPrinter final : public Reporter {
 public:
  explicit FindingsPrinter(bool as_json) : stream_(as_json ? std::cerr : std::cout) {}

  void say(const std::string& line) override { stream_ << line << '\n' << std::flush; }
  void diagnose(const Diagnostic& diagnostic) override { console_.diagnose(diagnostic); }
  void progress(const Progress& progress) override { console_.progress(progress); }

 private:
  std::ostream& stream_;
  Console console_;
};

}  // namespace

void add_doctor_command(CLI::App& app) {
  struct Flags {
    DoctorOptions options;
    bool json = false;
  };
  const auto flags = std::make_shared<Flags>();
  CLI::App& command = *app.add_subcommand("doctor", "Test the GPUs and the connections between ranks, without a model");
  command.footer("Under torchrun or srun, it tests all nodes.\nExample: trainer doctor --cuda-devices 0,1");
  add_devices_flag(command, flags->options.cuda_devices,
                   "A GPU id for each rank, or -1 for the CPU; by default all GPUs, or else two CPU ranks");
  command.add_option("--backend", flags->options.backend, "By default NCCL on GPUs, and Gloo on the CPU")
      ->check(CLI::IsMember({"nccl", "gloo"}));
  command.add_option("--timeout", flags->options.timeout, "The seconds without progress that count as a hang")
      ->check(CLI::Range(0.001, 1e6).description(""))
      ->capture_default_str();
  command.add_flag("--json", flags->json, "Print the findings as one JSON object");

  command.callback([flags] {
    FindingsPrinter printer(flags->json);
    const DoctorReport report = run_doctor(flags->options, printer);
    const bool passed = !has_errors(report.diagnostics);
    if (flags->json && report.is_primary) {
      const Json findings = {{"passed", passed},
                             {"machines", report.machines},
                             {"checks", report.checks},
                             {"diagnostics", report.diagnostics}};
      std::cout << to_text(findings, 2) << '\n' << std::flush;
    }
    if (!passed) throw Error(report.diagnostics);
    printer.diagnose_all(report.diagnostics);
    if (report.is_primary) printer.say("\nAll checks passed.");
  });
}

}  // namespace trainer
