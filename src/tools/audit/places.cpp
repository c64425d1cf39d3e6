#include "tools/audit/places.h"

#include <algorithm>
#include <set>

#include "findings/source/user_code.h"

namespace nanscope::audit {

using rewrite::Index;

namespace {

constexpr uint32_t kNotAsked = UINT32_MAX;

}  // namespace

Places::Places(const rewrite::Program& program, const cubin::LineTable& lines)
    : program_(program),
      lines_(lines),
      calls_(program.procedures.size()),
      owners_(program.blocks.size()),
      numbers_(program.instructions.size(), kNotAsked),
      known_(1) {
  for (size_t number = 1; number < program.procedures.size(); ++number) {
    const rewrite::Procedure& procedure = program.procedures[number];
    if (procedure.name.empty()) continue;  // The target of a far branch.
    for (const rewrite::BlockId block : procedure.blocks) owners_[block] = number;
  }
  for (const rewrite::Call& call : program.calls) {
    if (!program.blocks[program.block_of[call.instruction]].reachable) continue;
    for (const size_t callee : call.callees) calls_[callee].push_back(call.instruction);
  }
}

bool Places::is_users(const std::string& file) {
  const auto [entry, is_new] = users_files_.try_emplace(file);
  if (is_new) entry->second = findings::is_users_source(file);
  return entry->second;
}

uint32_t Places::number_at(Index index) {
  if (numbers_[index] != kNotAsked) return numbers_[index];
  const std::vector<cubin::SourceFrame> frames =
      lines_.frames(program_.sections[program_.section_of(index)].function.id, program_.offset_of(index));
  if (frames.empty()) return numbers_[index] = 0;

  const auto users = std::ranges::find_if(frames, [&](const auto& frame) { return is_users(frame.file); });
  const cubin::SourceFrame& frame = users != frames.end() ? *users : frames.front();
  const auto [entry, is_new] = positions_.try_emplace({frame.file, frame.line}, static_cast<uint32_t>(known_.size()));
  if (is_new) known_.push_back({entry->first, users != frames.end()});
  return numbers_[index] = entry->second;
}

std::vector<AuditPlace> Places::charged_for(Index index) {
  std::vector<AuditPlace> places;
  std::set<size_t> entered;
  for (std::vector<Index> pending{index}; !pending.empty();) {
    const Index next = pending.back();
    pending.pop_back();
    const uint32_t number = number_at(next);
    const size_t owner = owners_[program_.block_of[next]];
    if (known_[number].is_users || calls_[owner].empty()) {
      places.push_back(known_[number].place);
    } else if (entered.insert(owner).second) {
      pending.insert(pending.end(), calls_[owner].begin(), calls_[owner].end());
    }
  }
  if (places.empty()) places.push_back(at(index));
  return places;
}

}  // namespace nanscope::audit
