#include "tools/compat/probe/chosen_readings.h"

#include <fmt/format.h>

#include <set>
#include <utility>

namespace nanscope::compat {
namespace {

uint32_t position_in_function(const rewrite::Program& program, rewrite::Index index) {
  return program.offset_of(index) / sass::kWordBytes;
}

}  // namespace

SurveyedEvents::SurveyedEvents(const EmulatedTool& tool, KernelName name)
    : RawEvents([this, &tool](const rewrite::Program& program) { return choose(tool, program); }, tool.patterns()),
      name_(std::move(name)) {}

std::vector<Reading> SurveyedEvents::choose(const EmulatedTool& tool, const rewrite::Program& program) {
  std::vector<rewrite::Index> chosen;
  for (rewrite::Index index = 0; index < program.instructions.size(); ++index) {
    const uint32_t position = position_in_function(program, index);
    const bool is_admitted = position >= tool.options.first_instruction && position < tool.options.end_instruction;
    if (is_admitted && program.blocks[program.block_of[index]].reachable) chosen.push_back(index);
  }
  Survey survey = tool.survey(program, chosen);
  for (const Reading& reading : survey.readings) instructions_.push_back(reading.instruction);
  tags_ = std::move(survey.tags);
  remarks_ = std::move(survey.remarks);
  if (tool.options.verbose) list_instructions(program);
  return std::move(survey.readings);
}

void SurveyedEvents::list_instructions(const rewrite::Program& program) {
  const std::set<rewrite::Index> distinct(instructions_.begin(), instructions_.end());
  std::string text = fmt::format("inspecting {} of the {} instructions of {}", distinct.size(),
                                 program.instructions.size(), name_.signature);
  for (const rewrite::Index index : distinct) {
    text += fmt::format("\n{:>6}  {}", position_in_function(program, index),
                        listing_text(program.instructions[index], program.sm));
  }
  remarks_.insert(remarks_.begin(), std::move(text));
}

}  // namespace nanscope::compat
