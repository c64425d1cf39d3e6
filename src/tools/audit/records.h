// The audit of one kernel, by source line. An empty file and a line of 0 are unknown.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "records/encoding.h"

namespace nanscope::audit {

struct AuditPlace {
  std::string file;
  uint32_t line = 0;
  auto operator<=>(const AuditPlace&) const = default;
};

// All copies of one form of a function on one line.
struct AuditedMath {
  AuditPlace place;
  std::string function;
  std::string format;
  bool fast = false;
  std::vector<std::string> alternatives;  // Other source that gives the same code.
  uint32_t count = 0;
  uint32_t instructions = 0;             // Of the largest copy, with its subroutines. 0 if unknown.
  uint32_t subroutine_instructions = 0;  // Those of them that are out of line.
};

// The instructions of one sort on one line.
struct AuditedLine {
  enum class Sort : uint8_t { Fp64, PromotedFp64, FlushToZero, GuardNeverHolds, Unreachable };

  AuditPlace place;
  Sort sort{};
  uint32_t instructions = 0;
  std::string first;  // The text of the first.
};

struct KernelAudit {
  static constexpr auto kKind = records::ExtraRecord::Kind::Audit;

  std::string symbol;
  uint32_t sm = 0;
  uint32_t instructions = 0;  // With its callees. 0 if its code could not be read.
  std::vector<AuditedMath> math;
  std::vector<AuditedLine> lines;
  std::vector<std::string> gaps;  // Why some or all of it was not audited.
};

void fields(auto& io, records::Is<AuditPlace> auto& r) { io(r.file, r.line); }
void fields(auto& io, records::Is<AuditedMath> auto& r) {
  io(r.place, r.function, r.format, r.fast, r.alternatives, r.count, r.instructions, r.subroutine_instructions);
}
void fields(auto& io, records::Is<AuditedLine> auto& r) { io(r.place, r.sort, r.instructions, r.first); }
void fields(auto& io, records::Is<KernelAudit> auto& r) { io(r.symbol, r.sm, r.instructions, r.math, r.lines, r.gaps); }

}  // namespace nanscope::audit
