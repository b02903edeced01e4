#include "trainer/kernels/attention.h"

#include <ATen/Context.h>
#include <ATen/SDPBackend.h>
#include <c10/util/ScopeExit.h>

#include <cmath>
#include <limits>

#include "trainer/kernels/choice.h"
#include "trainer/kernels/dropout.h"
#include "trainer/kernels/fused.h"
#include "trainer/kernels/runtime.h"

namespace trainer {
namespace {

/// The query, key and value columns of `inputs`, or of their gradients. `inputs` holds the fused projections, and then
/// the bias or, for `attend_once`, the queries.
template <class Rows>
struct QkvRows {
  Rows query;
  Rows key;
  Rows value;

  QkvRows(const Tensors& inputs, Rows (*rows_of)(const torch::Tensor&), int64_t width, bool once)
      : query(rows_of(inputs[once ? 1 : 0])),
        key(submatrix(rows_of(inputs.front()), 0, inputs.front().size(1) - (2 * width))),
        value(submatrix(key, 0, width)) {}
};

/// CPU attention, computed one head of one sequence at a time.
struct Heads {
  std::shared_ptr<const Layout> layout;
  int64_t heads;
  int64_t width;      ///< The total width of all heads.
  bool once = false;  ///< One query per sequence, as in `attend_once`.
  std::optional<double> scale = std::nullopt;
  int64_t window = -1;
  DropMask mask = {};  ///< Over [queries, heads, longest].

  /// The rows of one head of one sequence in the bias among `inputs`, or in its gradient. Null if there is none.
  template <class Rows>
  [[nodiscard]] Rows bias_in(const Tensors& inputs, Rows (*rows_of)(const torch::Tensor&), int64_t token,
                             int64_t column) const {
    if (once || inputs.size() == 1) return {};
    const int64_t head = column / (width / heads);
    return {rows_of(inputs[1])[head] + (token * layout->longest), layout->longest};
  }

  /// Calls `visit(head, row of its first query, row of its first key, its first column)`.
  template <class Visitor>
  void for_each(const Tensors& inputs, const Visitor& visit) const {
    const QkvRows qkv(inputs, input_rows, width, once);
    const auto* starts = layout->starts.const_data_ptr<int64_t>();
    const int64_t size = width / heads;
    for_blocks(layout->size() * heads, 1, [&](int64_t index, Interval) {
      const int64_t sequence = index / heads;
      const int64_t column = index % heads * size;
      const int64_t length = layout->lengths[static_cast<size_t>(sequence)];
      if (length == 0) return;
      const int64_t token = starts[sequence];
      const int64_t query = once ? sequence : token;
      const int64_t padded = round_up_to_panel(length);
      visit(HeadProblem{once ? 1 : length, length, size, submatrix(qkv.query, query, column),
                        submatrix(qkv.key, token, column), submatrix(qkv.value, token, column), mask,
                        ((query * heads) + (index % heads)) * layout->longest, heads * layout->longest,
                        thread_scratch(padded * ((2 * kQueryBlock) + round_up_to_panel(size))),
                        scale ? static_cast<float>(*scale) : 1 / std::sqrt(static_cast<float>(size)), window,
                        bias_in(inputs, input_rows, token, column)},
            query, token, column);
    });
  }

  [[nodiscard]] torch::Tensor forward(const Tensors& inputs) const {
    torch::Tensor output = inputs.front().new_empty({inputs[once ? 1 : 0].size(0), width});
    const OutputRows rows = output_rows(output);
    for_each(inputs, [&](const HeadProblem& head, int64_t query, int64_t, int64_t column) {
      loops().attend(head, submatrix(rows, query, column));
    });
    return output;
  }

  Tensors operator()(const torch::Tensor& gradient, const Tensors& inputs) const {
    Tensors results;
    for (const torch::Tensor& input : inputs) {
      results.push_back(input.dim() == 3 ? torch::zeros_like(input) : torch::empty_like(input));
    }
    const QkvRows grads(results, output_rows, width, once);
    const InputRows grad_output = input_rows(gradient);
    for_each(inputs, [&](HeadProblem head, int64_t query, int64_t token, int64_t column) {
      head.to_bias = bias_in(results, output_rows, token, column);
      loops().attend_backward(head, submatrix(grad_output, query, column), submatrix(grads.query, query, column),
                              submatrix(grads.key, token, column), submatrix(grads.value, token, column));
    });
    return results;
  }
};

torch::Tensor attend_in_loops(const Tensors& inputs, Heads heads, double dropout) {
  return fuse("attention", inputs, [&] {
    heads.mask = draw_mask(dropout);
    return Fused{heads.forward(inputs), inputs, heads};
  });
}

/// On Hopper libtorch prefers cuDNN's attention, which builds a graph for each new shape. That takes far longer than a
/// step, and batches of text seldom repeat a shape. The returned guard disables it while in scope.
[[nodiscard]] auto without_cudnn_attention() {
  const bool was_on = at::globalContext().userEnabledCuDNNSDP();
  at::globalContext().setSDPUseCuDNN(false);
  return c10::make_scope_exit([was_on] { at::globalContext().setSDPUseCuDNN(was_on); });
}

/// The `attn_mask` of `scaled_dot_product_attention`, which broadcasts to [sequences, heads, queries, keys].
torch::Tensor padded_mask(const Scoring& scoring, const Packed& tokens) {
  const Layout& layout = *tokens.layout;
  torch::Tensor visible = layout.mask.unsqueeze(1).unsqueeze(1);
  if (scoring.window) {
    const torch::Tensor positions = torch::arange(layout.longest, layout.positions.options());
    const torch::Tensor near = (positions.unsqueeze(1) - positions).abs() <= *scoring.window;
    visible = visible & (near | ~visible.transpose(2, 3));  // Avoids fully masked rows for padding.
  }
  if (!scoring.bias.defined()) return visible;
  const torch::Tensor bias = tokens.with(scoring.bias.transpose(0, 1)).padded().transpose(1, 2);
  return bias.masked_fill(~visible, -std::numeric_limits<double>::infinity()).to(tokens.values.dtype());
}

/// From [sequences, queries, width] to the same. On a GPU, libtorch uses its memory-efficient kernel for this.
torch::Tensor attend_padded(const torch::Tensor& queries, const torch::Tensor& keys, const torch::Tensor& values,
                            const Packed& tokens, int64_t heads, double dropout, const Scoring& scoring = {}) {
  const auto by_head = [heads](const torch::Tensor& rows) {
    return rows.unflatten(2, {heads, rows.size(2) / heads}).transpose(1, 2);
  };
  const auto guard = without_cudnn_attention();
  return torch::scaled_dot_product_attention(by_head(queries), by_head(keys), by_head(values),
                                             padded_mask(scoring, tokens), dropout, /*is_causal=*/false, scoring.scale)
      .transpose(1, 2)
      .flatten(2);
}

/// Asks libtorch whether flash attention supports this GPU, dtype and head width.
/// `rows` is [tokens, heads, head width].
bool suits_flash(const torch::Tensor& rows, const Layout& layout, double dropout) {
  if (!fast_paths_are_on() || !rows.is_cuda() || rows.size(2) % 8 != 0 || rows.numel() == 0 ||
      std::ranges::count(layout.lengths, 0) > 0) {
    return false;
  }
  const torch::Tensor batch = rows.transpose(0, 1).unsqueeze(0);
  const auto guard = without_cudnn_attention();
  return static_cast<at::SDPBackend>(at::_fused_sdp_choice(batch, batch, batch, {}, dropout)) ==
         at::SDPBackend::flash_attention;
}

/// `projections` is [tokens, `parts` * width].
void check_heads(const torch::Tensor& projections, int64_t parts, int64_t heads) {
  TORCH_CHECK(projections.dim() == 2 && heads > 0 && projections.size(1) % (parts * heads) == 0, "attention with ",
              heads, " heads needs [tokens, ", parts, " * heads * head width], but got ", projections.sizes());
}

}  // namespace

torch::Tensor attend(const Packed& projections, int64_t heads, double dropout) {
  return attend_with({}, projections, heads, dropout);
}

torch::Tensor attend_with(const Scoring& scoring, const Packed& projections, int64_t heads, double dropout) {
  check_heads(projections.values, 3, heads);
  const Layout& layout = *projections.layout;
  const int64_t width = projections.values.size(1) / 3;
  const torch::Tensor& bias = scoring.bias;
  TORCH_CHECK(!bias.defined() || bias.sizes().equals({heads, projections.values.size(0), layout.longest}),
              "attention needs a bias of [heads, tokens, longest], but got ", bias.sizes());
  TORCH_CHECK(scoring.window.value_or(0) >= 0 && scoring.scale.value_or(1) > 0,
              "attention needs a positive scale, and a window that is not negative");
  if (suits_loops(projections.values)) {
    Tensors inputs = {projections.values.contiguous()};
    if (bias.defined()) inputs.push_back(bias.to(torch::kFloat32).contiguous());
    return attend_in_loops(
        inputs, {projections.layout, heads, width, false, scoring.scale, scoring.window.value_or(-1)}, dropout);
  }
  if (const Tensors parts = projections.values.unflatten(1, {3, heads, width / heads}).unbind(1);
      !bias.defined() && suits_flash(parts[0], layout, dropout)) {
    return std::get<0>(at::_flash_attention_forward(parts[0], parts[1], parts[2], layout.offsets, layout.offsets,
                                                    layout.longest, layout.longest, dropout, /*is_causal=*/false,
                                                    /*return_debug_mask=*/false, scoring.scale, scoring.window,
                                                    scoring.window))
        .flatten(1);
  }
  const Tensors parts = projections.padded().chunk(3, 2);
  return projections.with_padded(attend_padded(parts[0], parts[1], parts[2], projections, heads, dropout, scoring))
      .values;
}

torch::Tensor attend_once(const torch::Tensor& queries, const Packed& projections, int64_t heads, double dropout) {
  check_heads(projections.values, 2, heads);
  TORCH_CHECK(queries.dim() == 2 && queries.size(0) == projections.layout->size() &&
                  2 * queries.size(1) == projections.values.size(1),
              "attention needs a query of a key's width for each sequence, but got ", queries.sizes());
  if (suits_loops(queries)) {
    return attend_in_loops({projections.values.contiguous(), queries.contiguous()},
                           {projections.layout, heads, queries.size(1), /*once=*/true}, dropout);
  }
  const Tensors parts = projections.padded().chunk(2, 2);
  return attend_padded(queries.unsqueeze(1), parts[0], parts[1], projections, heads, dropout).squeeze(1);
}

}  // namespace trainer
