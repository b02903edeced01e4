#include "trainer/ddp/stalls.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "trainer/base/wording.h"
#include "trainer/diagnosis/call_site.h"
#include "trainer/diagnosis/replicas.h"

namespace trainer {
namespace {

/// After this long, an idle rank has published an up-to-date status.
constexpr double kSecondsToTrustStatus = 6;
constexpr double kSecondsToNote = 30;
constexpr const char* kUnevenInputsHelp =
    "give all ranks the same number of batches, or run the loop in `with model.join():`";

const RankStatus& own_of(const Stall& stall) { return stall.ranks[static_cast<size_t>(stall.rank)]; }

/// The ranks that have not begun the reduction, filtered by `is_chosen`.
template <class Predicate>
std::set<int> absent_ranks(const Stall& stall, const Predicate& is_chosen) {
  std::set<int> absent;
  for (int rank = 0; const RankStatus& status : stall.ranks) {
    const bool is_absent = status.reductions < own_of(stall).reductions || status.state != RankState::running;
    if (is_absent && is_chosen(status)) absent.insert(rank);
    ++rank;
  }
  return absent;
}

std::set<int> absent_ranks(const Stall& stall) {
  return absent_ranks(stall, [](const RankStatus&) { return true; });
}

/// `what` has the singular and the plural wording. The diagnostic points at the first absent rank's line, if known.
Diagnostic diagnose_absence(const Stall& stall, const std::set<int>& absent, Code code, Severity severity,
                            std::pair<std::string_view, std::string_view> what) {
  const RankStatus& own = own_of(stall);
  Diagnostic diagnostic(code, fmt::format("{} {}", ranks_text(absent), absent.size() == 1 ? what.first : what.second),
                        severity);
  diagnostic.ranks.assign(absent.begin(), absent.end());
  std::string waits = fmt::format("rank {} waits in backward pass {}", stall.rank, own.reductions);
  const RankStatus& first = stall.ranks[static_cast<size_t>(*absent.begin())];
  if (first.where.file.empty() || first.reductions + 1 < own.reductions) {
    diagnostic.span = own.where;
    diagnostic.label = waits;
    return diagnostic;
  }
  diagnostic.span = first.where;
  diagnostic.label = fmt::format("rank {} is here", *absent.begin());
  if (!own.where.file.empty()) waits += fmt::format(", at {}:{}", own.where.file, own.where.line);
  return diagnostic.with_note(waits);
}

std::optional<Diagnostic> find_ended_rank(const Stall& stall) {
  const auto failed = absent_ranks(stall, [](const RankStatus& status) { return status.state == RankState::failed; });
  if (!failed.empty()) {
    return diagnose_absence(stall, failed, Code::rank_died, Severity::error,
                            {"has exited with an exception", "have exited with an exception"})
        .with_help("see the failed rank's traceback");
  }
  const auto ended = absent_ranks(stall, [](const RankStatus& status) { return status.state == RankState::ended; });
  if (ended.empty()) return std::nullopt;
  return diagnose_absence(stall, ended, Code::rank_stalled, Severity::error,
                          {"has left the loop, and has exited", "have left the loop, and have exited"})
      .with_help(kUnevenInputsHelp);
}

}  // namespace

Json status_to_json(const RankStatus& status) {
  return {static_cast<int>(status.state), status.reductions, status.collectives, span_to_json(status.where)};
}

RankStatus status_from_json(const Json& json) {
  return {static_cast<RankState>(json[0].get<int>()), json[1], json[2], span_from_json(json[3])};
}

std::optional<Diagnostic> judge_stall(const Stall& stall, double timeout) {
  if (auto ended = find_ended_rank(stall)) return ended;
  const std::set<int> absent = absent_ranks(stall);
  if (absent.empty() || stall.seconds < std::min(timeout, kSecondsToTrustStatus)) return std::nullopt;

  const RankStatus& own = own_of(stall);
  const std::set<int> blocked = absent_ranks(stall, [&](const RankStatus& status) {
    return status.reductions + 1 == own.reductions && status.collectives > own.collectives;
  });
  if (!blocked.empty()) {
    return diagnose_absence(stall, blocked, Code::rank_stalled, Severity::warning,
                            {"has left the loop, and waits in another collective",
                             "have left the loop, and wait in another collective"})
        .with_note("neither wait can end before the process group's timeout")
        .with_help(kUnevenInputsHelp);
  }
  if (stall.seconds < std::min(timeout, kSecondsToNote)) return std::nullopt;
  const std::string waited = fmt::format("the wait has lasted {}", counted(std::llround(stall.seconds), "second"));
  if (stall.seconds < timeout) {
    return diagnose_absence(stall, absent, Code::slow_rank, Severity::note,
                            {"keeps the others waiting", "keep the others waiting"})
        .with_note(waited);
  }
  return diagnose_absence(stall, absent, Code::rank_stalled, Severity::warning,
                          {"has left the loop, or is stuck", "have left the loop, or are stuck"})
      .with_note(waited)
      .with_help(fmt::format("{}; if the wait is intended, raise `stall_timeout`", kUnevenInputsHelp));
}

Diagnostic diagnose_lost_rank(const Stall& stall, const std::string& cause) {
  if (auto ended = find_ended_rank(stall)) return *ended;
  const std::set<int> absent = absent_ranks(stall);
  if (absent.empty()) return {Code::communication_failed, "the ranks cannot communicate: " + cause};
  return diagnose_absence(stall, absent, Code::rank_stalled, Severity::error,
                          {"has left the loop, or has died", "have left the loop, or have died"})
      .with_note(cause)
      .with_help(kUnevenInputsHelp);
}

}  // namespace trainer
