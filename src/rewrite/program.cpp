#include "rewrite/program.h"

#include <algorithm>
#include <iterator>
#include <set>

#include "rewrite/control_flow.h"
#include "support/error.h"

namespace nanscope::rewrite {
namespace {

std::vector<cubin::FunctionId> functions_of(const cubin::Cubin& cubin, cubin::FunctionId kernel,
                                            const PointerCallees& pointer_callees) {
  std::vector<cubin::FunctionId> functions = cubin.call_graph(kernel);
  std::set<cubin::FunctionId> seen(functions.begin(), functions.end());
  for (const auto& [caller, callees] : pointer_callees) {
    for (const cubin::FunctionId callee : callees) {
      if (seen.contains(callee)) continue;
      std::ranges::copy_if(cubin.call_graph(callee), std::back_inserter(functions),
                           [&](cubin::FunctionId id) { return seen.insert(id).second; });
    }
  }
  return functions;
}

}  // namespace

size_t Program::section_of(Index index) const {
  const auto after = std::ranges::upper_bound(sections, index, {}, &Section::first);
  return static_cast<size_t>(std::distance(sections.begin(), after)) - 1;
}

uint32_t Program::offset_of(Index index) const {
  return (index - sections[section_of(index)].first) * sass::kWordBytes;
}

const Call* Program::call_at(Index index) const {
  const auto found = std::ranges::lower_bound(calls, index, {}, &Call::instruction);
  return found != calls.end() && found->instruction == index ? &*found : nullptr;
}

bool Program::is_relocated(Index index) const {
  const auto& relocations = sections[section_of(index)].function.relocations;
  return std::ranges::count(relocations, offset_of(index), &cubin::CodeRelocation::offset) != 0;
}

Program read_program(const cubin::Cubin& cubin, cubin::FunctionId kernel, const PointerCallees& pointer_callees) {
  Program program{.sm = cubin.sm()};
  if (!sass::is_supported(program.sm)) throw Error("sm_{} is not supported", program.sm.number);

  Index size = 0;
  for (const cubin::FunctionId id : functions_of(cubin, kernel, pointer_callees)) {
    Section& section = program.sections.emplace_back(Section{.function = cubin.function(id), .first = size});
    if (section.function.code.empty()) throw Error("'{}' has no code", section.function.name);
    if (pointer_callees.contains(id)) section.pointer_callees = pointer_callees.at(id);
    section.end = size += static_cast<Index>(section.function.code.size());
  }

  program.instructions.reserve(size);
  for (const Section& section : program.sections) {
    for (const sass::Word word : section.function.code) {
      try {
        program.instructions.push_back(sass::decode(word, program.sm));
      } catch (const Error& error) {
        throw Error("at offset {:#x}: {}", program.offset_of(static_cast<Index>(program.instructions.size())),
                    error.what());
      }
    }
  }
  trace_control_flow(program);
  return program;
}

}  // namespace nanscope::rewrite
