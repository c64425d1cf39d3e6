// A tail is code that many routines end by jumping to, and that many twins have alike. It is most of a small kernel's
// twin, so the verifier remembers what it found there, and on which words.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "rewrite/assembly.h"
#include "rewrite/path_state.h"

namespace nanscope::rewrite {

// What a routine has done when it returns.
struct RoutineEffect {
  ValueState values;
  sass::RegisterSet registers;  // That it may write.
};

// All that the verdict on a tail depends on. Nothing is in flight at its first line.
struct Tail {
  sass::Sm sm;
  sass::Operand stack_base;
  ValueState values;
  std::span<const Line> lines;  // From its first, to at least the last that it can reach.
};

std::optional<RoutineEffect> recall_tail(const Tail& tail);
void remember_tail(const Tail& tail, const RoutineEffect& effect);

}  // namespace nanscope::rewrite
