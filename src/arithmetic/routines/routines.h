// The user's operations that take more than one instruction: a division is 8 and a slow path of 100, and powf is 90.
//
// They hold NaN and infinity on healthy input, and some give their exceptional result by choosing a literal. So each is
// judged on its arguments, and the instructions inside it are not judged at all. Where recognition is in doubt, it
// takes too few instructions rather than too many.
#pragma once

#include <cstdint>
#include <vector>

#include "arithmetic/sites/sites.h"
#include "arithmetic/values/terms.h"

namespace nanscope::arithmetic {

enum class Form : uint8_t { Accurate, Fast };

struct Routine {
  // Other for one that never makes an exceptional result, such as erf or an integer division.
  Operation operation = Operation::Other;
  Format format = Format::F32;
  Form form = Form::Accurate;
  bool flushes = false;
  // Runs whenever an argument or the result is exceptional. Just before it, `arguments` can be read.
  Index site = 0;
  boost::container::static_vector<Value, kMaxArguments> arguments;
  Arguments terms;                  // The same arguments, wherever they are held.
  Index shown = 0;                  // The instruction that best stands for it.
  std::vector<Index> instructions;  // Without plain moves, and without those of its subroutines.
  std::vector<ValueId> results;
};

struct Routines {
  std::vector<Routine> all;
  std::vector<bool> muted;   // By instruction: only routines need it. Subroutines count.
  std::vector<bool> inside;  // By value: a routine makes it.
};

enum class Purpose : uint8_t {
  Probing,
  // Also keeps the routines that no probe could judge. None has `arguments`, and `site` is only `shown`.
  Describing,
};

Routines find_routines(const Terms& terms, Purpose purpose = Purpose::Probing);

}  // namespace nanscope::arithmetic
