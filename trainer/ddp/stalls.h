#pragma once

#include <optional>
#include <string>
#include <vector>

#include "trainer/base/diagnostic.h"

// Identifies the rank that the others are waiting for, in a job that runs without trainer's supervisor.
namespace trainer {

enum class RankState { running, ended, failed };

/// The status that a rank last published to the store.
struct RankStatus {
  RankState state = RankState::running;
  int64_t reductions = 0;    ///< How many the rank has begun.
  uint64_t collectives = 0;  ///< How many the script has started on the process group since the last reduction.
  Span where = {};
};

[[nodiscard]] Json status_to_json(const RankStatus& status);
[[nodiscard]] RankStatus status_from_json(const Json& json);

/// A wait at the start of a reduction, as one waiting rank sees it.
struct Stall {
  std::vector<RankStatus> ranks;
  int rank = 0;
  double seconds = 0;
};

/// An error if an absent rank has ended. A warning if it waits in a collective that the others will never enter, or
/// after `timeout` seconds. Otherwise a note after a while, since one rank may be evaluating or saving alone.
[[nodiscard]] std::optional<Diagnostic> judge_stall(const Stall& stall, double timeout);

/// For a handshake that failed with the error text `cause`.
[[nodiscard]] Diagnostic diagnose_lost_rank(const Stall& stall, const std::string& cause);

}  // namespace trainer
