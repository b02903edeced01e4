#pragma once

#include <functional>
#include <unordered_map>
#include <vector>

#include "trainer/distributed/group.h"
#include "trainer/optim/optimizer.h"

namespace trainer {

/// Shards an optimizer's work and state across the ranks, as stage 1 of ZeRO does. The parameters are laid end to end
/// and cut into a shard for each rank. A rank updates its own, and then broadcasts the new weights.
class ShardedOptimizer {
 public:
  using Predicate = std::function<bool(const torch::Tensor& parameter)>;

  /// The parameters that `is_trained` selects are divided evenly, and so are the rest, which may thaw. All ranks must
  /// select the same ones. `optimizer` and `group` must outlive this.
  ShardedOptimizer(Optimizer& optimizer, Group& group, const Predicate& is_trained);

  /// As `Optimizer::step`. All ranks call it together, with the same gradients.
  void step(double gradient_scale);

  /// Each parameter's state as an unsharded optimizer would have it, on the host. All ranks call this together, and
  /// only the primary one gets a result.
  [[nodiscard]] std::vector<Optimizer::State> gather_states(const std::vector<torch::Tensor>& parameters);
  /// A copy of this rank's slice of an unsharded state tensor. Undefined if it has no slice.
  [[nodiscard]] torch::Tensor own_part(const torch::Tensor& parameter, const torch::Tensor& entire) const;
  /// The state of this rank's slice of `parameter`, or null.
  [[nodiscard]] Optimizer::State* own_state(const torch::Tensor& parameter);

 private:
  /// The elements `begin` to `end` of a parameter, which one rank updates.
  struct Piece {
    int rank;
    int64_t begin;
    int64_t end;
    torch::Tensor alias = {};  ///< Given to the optimizer as the parameter. Defined only on `rank`.
  };
  using Pieces = std::vector<Piece>;

  void divide(const std::vector<torch::Tensor>& parameters);
  [[nodiscard]] const Pieces& pieces_of(const torch::Tensor& parameter) const;
  [[nodiscard]] const Piece* own_piece(const torch::Tensor& parameter) const;
  /// The piece's part of `values`, which belong to `parameter`.
  [[nodiscard]] torch::Tensor part_of(const torch::Tensor& parameter, const Piece& piece,
                                      const torch::Tensor& values) const;
  void update_own_pieces(double gradient_scale);
  void gather_piece(const torch::Tensor& parameter, const Piece& piece, const Json& listing, Optimizer::State& entire);

  Optimizer& optimizer_;
  Group& group_;
  std::unordered_map<const void*, Pieces> pieces_;
};

}  // namespace trainer
