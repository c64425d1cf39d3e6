// Exponent ranges and bins for a terminal.
#pragma once

#include <span>
#include <string>

#include "report/text.h"
#include "tools/ranges/summary.h"

namespace nanscope::ranges {

std::string ranges_text(std::span<const KernelRanges> ranges, const RangeGaps& gaps, const findings::TextStyle& style);
std::string bins_text(std::span<const BinSummary> bins, const RangeGaps& gaps, const findings::TextStyle& style);
// One line, for while the program runs.
std::string bin_report_text(const Bin& bin, const BinReport& report);

}  // namespace nanscope::ranges
