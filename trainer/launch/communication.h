#pragma once

#include <string>
#include <string_view>

#include "trainer/base/diagnostic.h"
#include "trainer/distributed/group.h"

// Diagnoses failures of the communication between ranks.
namespace trainer {

inline constexpr const char* kDoctorNote = "`trainer doctor` tests the machines and their connections, without a model";

/// Whether `text`, from an exception or a log, reports an error of NCCL.
[[nodiscard]] bool is_nccl_error(std::string_view text);

/// `communication-failed` for an error of NCCL or Gloo, with the usual fix for that error as its help.
[[nodiscard]] Diagnostic diagnose_communication(std::string_view text);

/// Opens a plain TCP connection to the store and to each other rank, and throws `communication-failed` for the first
/// that does not answer. Gloo and NCCL would wait for it without naming it. All ranks call this together.
void check_connections(const Rendezvous& rendezvous);

}  // namespace trainer
