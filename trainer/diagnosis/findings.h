#pragma once

#include <optional>
#include <vector>

#include "trainer/diagnosis/state_writes.h"
#include "trainer/diagnosis/trace.h"
#include "trainer/distributed/group.h"

namespace trainer {

/// Where a gradient became exactly zero. All fields are empty if that is not known.
struct ZeroOrigin {
  std::string operation;
  std::string site;  ///< "`round`, after `encoder`"
  Span span = {};
};

/// How the probe's passes used one parameter. `gradients` decides whether it learns; the traced fields only explain why
/// not. Only the phases that train the parameter count, or all of them if none does.
struct Usage {
  int64_t losses = 0;     ///< The number of passes that had a loss while it was trainable.
  int64_t gradients = 0;  ///< The number of those that gave it a gradient.
  bool read = false;
  bool read_elsewhere = false;  ///< In evaluation, or in another phase.
  bool reaches_loss = false;
  std::optional<Cut> cut;
  bool trainable = false;  ///< In any pass; a model may switch it on and off.
  bool in_a_phase = false;
  double squared_norms = 0;  ///< The sum over its gradients.
  ZeroOrigin zero_origin = {};
  bool updates_itself = false;  ///< The model applies its gradient, so the optimizer may never see one.
};

/// What a probe has found.
struct Findings {
  std::vector<Usage> usage;  ///< For each parameter.
  StateWrites writes = {};
  std::vector<Diagnostic> diagnostics = {};
  /// For a loss from which nothing can be learned. If `usage` shows a cut, the cut is reported instead.
  std::optional<Diagnostic> useless_loss = std::nullopt;
  bool initializes = false;    ///< The model's first pass, and no other, writes to its state.
  bool runs_backward = false;  ///< The forward pass adds to the parameters' gradients.

  /// These drop duplicates.
  void add(const Diagnostic& diagnostic);
  void add(const std::string& name, const StateWrite& write);
  /// The findings of all ranks, combined. A collective.
  [[nodiscard]] Findings merged(Group& group) const;
};

}  // namespace trainer
