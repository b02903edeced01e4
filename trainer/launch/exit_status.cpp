#include "trainer/launch/exit_status.h"

#include "trainer/launch/signals.h"
#include "trainer/launch/supervisor.h"

namespace trainer {

int exit_status_of(Reporter& reporter, const std::function<void()>& action) {
  const auto report = [&](const Error& error) {
    reporter.diagnose_all(error.diagnostics());
    return error.exit_status();
  };
  try {
    action();
    return 0;
  } catch (const Interrupted& interruption) {
    return interruption.exit_status();
  } catch (const ReportedElsewhere& failure) {
    return failure.exit_status;
  } catch (const Error& error) {
    return report(error);
  } catch (const std::exception& error) {
    return report(Error(Code::internal_error, error.what()));
  }
}

}  // namespace trainer
