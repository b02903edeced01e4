#include "trainer/training/sharded_optimizer.h"

#include <c10/util/ScopeExit.h>

#include <algorithm>

namespace trainer {
namespace {

/// A piece begins at a multiple of this, so that vector instructions round its elements as in the uncut tensor.
constexpr int64_t kPieceAlignment = 64;

/// A state's steps, and its tensors' types and shapes. Null for no state.
Json listing_of(const Optimizer::State* state) {
  if (state == nullptr) return {};
  Json slots = Json::object();
  for (const auto& [name, tensor] : state->tensors) {
    slots[name] = {static_cast<int>(tensor.scalar_type()), tensor.sizes().vec()};
  }
  return {{"steps", state->steps}, {"slots", slots}};
}

}  // namespace

ShardedOptimizer::ShardedOptimizer(Optimizer& optimizer, Group& group, const Predicate& is_trained)
    : optimizer_(optimizer), group_(group) {
  std::vector<torch::Tensor> learning;
  std::vector<torch::Tensor> frozen;
  for (const Optimizer::Group& members : optimizer.groups()) {
    for (const torch::Tensor& parameter : members.parameters) {
      if (!is_pruned(parameter)) (is_trained(parameter) ? learning : frozen).push_back(parameter);
    }
  }
  divide(learning);
  divide(frozen);
}

void ShardedOptimizer::divide(const std::vector<torch::Tensor>& parameters) {
  int64_t total = 0;
  for (const torch::Tensor& parameter : parameters) total += parameter.numel();
  const int64_t share = (total / group_.size()) + 1;
  for (int64_t offset = 0; const torch::Tensor& parameter : parameters) {
    const int64_t size = parameter.numel();
    Pieces& pieces = pieces_[parameter.unsafeGetTensorImpl()];
    const bool may_be_cut =
        optimizer_.is_elementwise() && parameter.is_contiguous() && !parameter.is_complex() && size > 0;
    if (!may_be_cut) pieces.push_back({static_cast<int>((offset + (size / 2)) / share), 0, size});
    for (int64_t begin = 0; may_be_cut && begin < size; begin = pieces.back().end) {
      const int64_t rank = (offset + begin) / share;
      const int64_t end = ((rank + 1) * share) - offset;
      pieces.push_back({static_cast<int>(rank), begin,
                        std::min(size, (end + kPieceAlignment - 1) / kPieceAlignment * kPieceAlignment)});
    }
    for (Piece& piece : pieces) {
      if (piece.rank == group_.rank()) piece.alias = pieces.size() == 1 ? parameter : parameter.new_empty({0});
    }
    offset += size;
  }
}

const ShardedOptimizer::Pieces& ShardedOptimizer::pieces_of(const torch::Tensor& parameter) const {
  static const Pieces none;
  const auto found = pieces_.find(parameter.unsafeGetTensorImpl());
  return found == pieces_.end() ? none : found->second;
}

const ShardedOptimizer::Piece* ShardedOptimizer::own_piece(const torch::Tensor& parameter) const {
  const Pieces& pieces = pieces_of(parameter);
  const auto found = std::ranges::find(pieces, group_.rank(), &Piece::rank);
  return found == pieces.end() ? nullptr : &*found;
}

torch::Tensor ShardedOptimizer::part_of(const torch::Tensor& parameter, const Piece& piece,
                                        const torch::Tensor& values) const {
  return pieces_of(parameter).size() == 1 ? values : values.detach().reshape(-1).slice(0, piece.begin, piece.end);
}

void ShardedOptimizer::step(double gradient_scale) {
  update_own_pieces(gradient_scale);
  std::vector<std::vector<torch::Tensor>> updated(static_cast<size_t>(group_.size()));
  for (const Optimizer::Group& members : optimizer_.groups()) {
    for (const torch::Tensor& parameter : members.parameters) {
      if (!parameter.grad().defined()) continue;
      for (const Piece& piece : pieces_of(parameter)) {
        updated[static_cast<size_t>(piece.rank)].push_back(part_of(parameter, piece, parameter));
        if (piece.alias.defined() && !piece.alias.is_same(parameter)) piece.alias.mutable_grad().reset();
      }
    }
  }
  for (int rank = 0; const auto& weights : updated) group_.broadcast_from(rank++, weights);
}

// The optimizer's groups hold the pieces only during this call, since schedulers and callbacks expect the parameters.
void ShardedOptimizer::update_own_pieces(double gradient_scale) {
  std::vector<Optimizer::Group>& groups = optimizer_.groups();
  std::vector<std::vector<torch::Tensor>> others(groups.size());
  for (size_t i = 0; i < groups.size(); ++i) {
    for (const torch::Tensor& parameter : groups[i].parameters) {
      const Piece* piece = own_piece(parameter);
      if (piece == nullptr || !parameter.grad().defined()) continue;
      others[i].push_back(piece->alias);
      if (piece->alias.is_same(parameter)) continue;
      piece->alias.set_data(part_of(parameter, *piece, parameter));
      piece->alias.mutable_grad() = part_of(parameter, *piece, parameter.grad());
    }
  }
  const auto exchange = [&] {
    for (size_t i = 0; i < groups.size(); ++i) groups[i].parameters.swap(others[i]);
  };
  exchange();
  const auto put_back = c10::make_scope_exit(exchange);
  optimizer_.step(gradient_scale);
}

std::vector<Optimizer::State> ShardedOptimizer::gather_states(const std::vector<torch::Tensor>& parameters) {
  Json own = Json::array();
  for (const torch::Tensor& parameter : parameters) own.push_back(listing_of(own_state(parameter)));
  const std::vector<Json> listings = group_.gather(own);
  std::vector<Optimizer::State> states(parameters.size());
  for (size_t i = 0; i < parameters.size(); ++i) {
    for (const Piece& piece : pieces_of(parameters[i])) {
      gather_piece(parameters[i], piece, listings[static_cast<size_t>(piece.rank)][i], states[i]);
    }
  }
  return states;
}

void ShardedOptimizer::gather_piece(const torch::Tensor& parameter, const Piece& piece, const Json& listing,
                                    Optimizer::State& entire) {
  entire.steps = listing.at("steps");
  for (const auto& [name, slot] : listing.at("slots").items()) {
    const auto type = static_cast<torch::Dtype>(slot.at(0).get<int>());
    const auto shape = slot.at(1).get<std::vector<int64_t>>();
    const torch::Tensor part = piece.rank == group_.rank()
                                   ? own_state(parameter)->tensors.at(name).to(group_.device())
                                   : torch::empty(shape, torch::dtype(type).device(group_.device()));
    group_.broadcast_from(piece.rank, {part});
    if (!group_.is_primary()) continue;
    torch::Tensor& target = entire.tensors[name];
    if (!target.defined()) target = torch::empty(pieces_of(parameter).size() == 1 ? shape : parameter.sizes(), type);
    part_of(parameter, piece, target).copy_(part);
  }
}

torch::Tensor ShardedOptimizer::own_part(const torch::Tensor& parameter, const torch::Tensor& entire) const {
  const Piece* piece = own_piece(parameter);
  return piece == nullptr ? torch::Tensor() : part_of(parameter, *piece, entire).clone();
}

Optimizer::State* ShardedOptimizer::own_state(const torch::Tensor& parameter) {
  const Piece* piece = own_piece(parameter);
  return piece == nullptr ? nullptr : &optimizer_.state_of(piece->alias);
}

}  // namespace trainer
