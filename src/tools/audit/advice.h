// The audit's words, and what it advises.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "tools/audit/records.h"

namespace nanscope::audit {

struct Advice {
  std::string subject;  // What was found, and what the change would make of it. Equal for equal advice.
  std::string cuda;
  std::string numba;
  std::string cost;
};

// How to get the other form. Nothing for a function that has only one.
std::optional<Advice> advice_for(const AuditedMath& math);
Advice advice_for(AuditedLine::Sort sort);

// Whether --use_fast_math changes this function of a float.
bool has_two_forms(std::string_view function);

constexpr std::string_view form_name(bool fast) { return fast ? "fast" : "accurate"; }
std::string_view sort_name(AuditedLine::Sort sort);

constexpr bool is_fp64(AuditedLine::Sort sort) {
  return sort == AuditedLine::Sort::Fp64 || sort == AuditedLine::Sort::PromotedFp64;
}

// Such as "src/wave.cu:12", fit to print. Empty if it is unknown.
std::string place_text(const AuditPlace& place);

}  // namespace nanscope::audit
