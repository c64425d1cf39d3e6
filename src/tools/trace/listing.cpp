#include "tools/trace/listing.h"

#include <algorithm>
#include <map>
#include <utility>

#include "findings/source/user_code.h"

namespace nanscope::trace {

Listing make_listing(const rewrite::Program& program, const cubin::LineTable& lines, std::vector<TraceSite> sites,
                     uint32_t static_shared_bytes) {
  Listing listing{.sm = program.sm,
                  .registers = static_cast<uint32_t>(program.sections.front().function.register_count),
                  .static_shared_bytes = static_shared_bytes,
                  .files = {""},
                  .sites = std::move(sites)};
  std::map<std::string, uint32_t> file_numbers;
  for (const rewrite::Section& section : program.sections) {
    const cubin::Function& function = section.function;
    for (rewrite::Index index = section.first; index < section.end; ++index) {
      // The program's copy may have been changed.
      ListedInstruction listed{.word = function.code.at(index - section.first),
                               .function = static_cast<uint32_t>(listing.functions.size()),
                               .offset = program.offset_of(index),
                               .never_executes = program.instructions[index].guard.never()};
      if (const auto frames = lines.frames(function.id, listed.offset); !frames.empty()) {
        const auto own = std::ranges::find_if(frames, findings::is_users_source, &cubin::SourceFrame::file);
        const cubin::SourceFrame& frame = own != frames.end() ? *own : frames.front();
        const auto [file, is_new] = file_numbers.try_emplace(frame.file, static_cast<uint32_t>(listing.files.size()));
        if (is_new) listing.files.push_back(frame.file);
        listed.file = file->second;
        listed.line = frame.line;
      }
      listing.instructions.push_back(listed);
    }
    listing.functions.emplace_back(function.name);
  }
  return listing;
}

std::string opcode_text(const sass::Instruction& instruction) {
  std::string text(name(instruction.op));
  for (const sass::Mod modifier : instruction.modifiers) text.append(".").append(name(modifier));
  return text;
}

}  // namespace nanscope::trace
