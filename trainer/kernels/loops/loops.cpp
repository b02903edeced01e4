#include "trainer/kernels/loops/attention.h"
#include "trainer/kernels/loops/blocked_matmul.h"
#include "trainer/kernels/loops/lstm.h"
#include "trainer/kernels/loops/rows.h"
#include "trainer/kernels/loops/update.h"

namespace trainer {

static_assert(kWidestPanel % TRAINER_INSTRUCTIONS::kPanel == 0);

const Loops& TRAINER_INSTRUCTIONS::loops() {
  static constexpr Loops kLoops{
      drop,     norm,          norm_backward,       gelu,           gelu_backward, attend,          attend_backward,
      lstm,     lstm_backward, column_maxima,       sum_of_squares, adam,          kProductColumns, pack,
      multiply, gated_gelu,    gated_gelu_backward, rotate};
  return kLoops;
}

}  // namespace trainer
