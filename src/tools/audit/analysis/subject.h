// What the parts of a survey share.
#pragma once

#include <vector>

#include "tools/audit/analysis/survey.h"

namespace nanscope::audit {

struct Subject {
  const cubin::Cubin& cubin;
  const LineOf& line_of;
  const arithmetic::Terms& terms;
  const arithmetic::Ssa& ssa;
  arithmetic::Routines routines;
  // By instruction: it is in a subroutine that the compiler added, or that only routines call.
  std::vector<bool> in_subroutine;

  bool is_users(rewrite::Index index) const { return !routines.muted[index] && !in_subroutine[index]; }
  // Whether a source is the double with this high word. Before sm_90 that lies in the compiler's own constant bank.
  bool takes_double(rewrite::Index index, uint32_t high_word) const;
};

// The instructions of all that these instructions call, directly or not.
std::vector<rewrite::Index> called_by(const arithmetic::Ssa& ssa, std::span<const rewrite::Index> instructions);

// A use, with what it is made from.
struct Candidate : MathUse {
  arithmetic::Arguments arguments;  // Empty for a call by name.
  std::vector<arithmetic::ValueId> results;
};
using Candidates = std::vector<Candidate>;

// The compiler merges the common steps of functions of one argument. These two tell the functions apart again.
void separate_accurate_functions(const Subject& subject, Candidates& uses);
void separate_fast_logarithms(const Subject& subject, Candidates& uses);
// A tangent and a sincos are made of a sine and a cosine.
void join_circular_functions(const Subject& subject, Candidates& uses);

std::vector<MathUse> find_math(const Subject& subject);
std::vector<Fp64Instruction> find_fp64(const Subject& subject);

}  // namespace nanscope::audit
