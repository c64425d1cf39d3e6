#pragma once

#include <string>

#include "records/encoding.h"

namespace nanscope::records {

// A pattern of --kernels has selected a kernel that was launched.
struct UsedPatternRecord {
  static constexpr ExtraRecord::Kind kKind = ExtraRecord::Kind::UsedPattern;
  std::string pattern;
};

void fields(auto& io, records::Is<UsedPatternRecord> auto& r) { io(r.pattern); }

}  // namespace nanscope::records
