#include "cubin/pointer_targets.h"

#include <optional>
#include <string_view>
#include <unordered_map>

#include "cubin/call_records.h"
#include "cubin/elf.h"

namespace nanscope::cubin {

PointerTargets::PointerTargets(const Cubin& cubin) {
  const Elf& elf = cubin.elf();
  const std::optional<SectionIndex> graph = elf.find_module_section(".nv.callgraph");
  if (!graph) return;
  for (const CallRecord& record : read_call_records(elf.contents(*graph))) {
    const Symbol symbol = elf.symbol(record.function);
    if (!elf.is_text(symbol.section)) continue;
    if (record.list == CallList::IndirectCalls) calls_.emplace(symbol.section, record.other);
    if (record.list == CallList::AddressTaken && symbol.raw.st_value == 0 && !symbol.is_kernel()) {
      targets_.emplace(record.other, symbol.section);
    }
  }
  if (targets_.empty()) return;

  std::unordered_map<std::string_view, int> name_counts;
  for (SymbolIndex index = 1; index < elf.symbol_count(); ++index) {
    const Symbol symbol = elf.symbol(index);
    if (symbol.is_function() && symbol.section != 0) ++name_counts[elf.name(symbol)];
  }
  std::erase_if(targets_, [&](const auto& target) { return name_counts[cubin.name(target.second)] > 1; });
}

std::set<FunctionId> PointerTargets::of(FunctionId caller) const {
  std::set<FunctionId> found;
  for (auto [call, last_call] = calls_.equal_range(caller); call != last_call; ++call) {
    for (auto [target, end] = targets_.equal_range(call->second); target != end; ++target) found.insert(target->second);
  }
  return found;
}

std::set<FunctionId> PointerTargets::all() const {
  std::set<FunctionId> found;
  for (const auto& [prototype, function] : targets_) found.insert(function);
  return found;
}

}  // namespace nanscope::cubin
