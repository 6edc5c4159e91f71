// What every harness needs of a CXXRTL design: its pins, and its clock.
#include <cstdint>

#include "design.h"

#define EXPORT extern "C" __attribute__((visibility("default")))

using Design = cxxrtl_design::p_top;

template <size_t Bits> uint32_t *words(cxxrtl::value<Bits> &pin) { return pin.data; }
template <size_t Bits> uint32_t *words(cxxrtl::wire<Bits> &pin) { return pin.curr.data; }

// One evaluation on the rising edge gives both this cycle's outputs and the next state, provided that
// the logic settles in one pass. eval() says whether it did.
static bool evaluate(Design &top) {
  top.prev_p_clk.set(false);
  top.p_clk.set(true);
  return top.eval();
}
