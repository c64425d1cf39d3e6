// The form for people. It keeps apart the lanes that are at an instruction and those whose guard holds, since their
// mere conjunction makes a compiler's `@!PT` look like a bug of the tracer.
#include <filesystem>

#include <fmt/ranges.h>

#include "support/names.h"
#include "support/phrases.h"
#include "support/printable.h"
#include "tools/trace/output/format.h"
#include "tools/trace/output/line.h"

namespace nanscope::trace {
namespace {

constexpr int kInstructionColumns = 44;

std::string why_no_lane_executes(const sass::Guard& guard) {
  if (guard.never()) return fmt::format("never executes: guard is !{}PT", guard.uniform ? "U" : "");
  if (guard.always()) return "its condition is false in all active lanes";
  return fmt::format("guard {}{}P{} false in all active lanes", guard.negated ? "!" : "", guard.uniform ? "U" : "",
                     guard.index);
}

void write_addresses(OutputFile& out, std::string_view label, std::span<const uint64_t> addresses) {
  LinePart part;
  part.text(label);
  if (is_strided(addresses)) {
    part.text(" ").address(addresses[0]).text(" stride ").difference(addresses[0], addresses[1]);
  } else {
    for (const uint64_t address : addresses) part.text(" ").address(address);
  }
  out.write(part);
}

class TextForm : public Form {
 public:
  explicit TextForm(const Listing& listing) : listing_(listing), lines_(listing.instructions.size()) {}

  void begin_launch(OutputFile& out, const SpooledLaunch& spooled) override {
    const Launch& launch = spooled.launch;
    out.write(fmt::format("# launch {}: {}\n", launch.number, function_name(0)));
    out.write(fmt::format("# sm_{}, grid ({}), block ({}), {}\n", listing_.sm.number, fmt::join(launch.blocks, ","),
                          fmt::join(launch.threads, ","), counted(spooled.progress.instructions, "warp instruction")));
    if (!spooled.progress.ended) out.write("# incomplete: not every thread was seen to exit\n");
    out.write("# active: the lanes at the instruction, with lane 0 as the lowest bit; guard: those that execute it\n");
    out.write("# offset active guard instruction ; source ; addresses of the guard's lanes, or why there are none\n");
  }

  void begin_warp(OutputFile& out, const WarpPlace& place, uint64_t instructions) override {
    out.write(
        fmt::format("\nblock {} warp {}: {} instructions\n", fmt::join(place.block, ","), place.warp, instructions));
    function_ = 0;
  }

  void write(OutputFile& out, const Execution& execution) override {
    if (const uint32_t function = listing_.instructions[execution.instruction].function; function != function_) {
      out.write(fmt::format("# in {}\n", function_name(function)));
      function_ = function;
    }
    const Line& line = line_of(execution.instruction);
    out.write(line.offset);
    out.write(LinePart().mask(execution.active).text(" ").mask(execution.guarded));
    const bool has_note = execution.guarded == 0 || !execution.addresses.empty() || execution.bulk;
    out.write(has_note ? line.text : std::string_view(line.text).substr(0, line.unpadded_size));
    if (execution.guarded == 0) out.write(line.if_no_lane);
    if (!execution.destinations.empty()) write_addresses(out, " ; to", execution.destinations);
    if (execution.bulk) {
      out.write(fmt::format(" ; {} bytes", execution.bulk->bytes()));
      if (!execution.addresses.empty()) write_addresses(out, " at", execution.addresses.first(1));
    } else if (!execution.addresses.empty()) {
      write_addresses(out, execution.destinations.empty() ? " ; at" : " ; from", execution.addresses);
    }
    out.write("\n");
  }

 private:
  struct Line {
    std::string offset;
    std::string text;
    size_t unpadded_size = 0;
    std::string if_no_lane;
  };

  std::string function_name(uint32_t function) const { return printable(demangle(listing_.functions[function])); }

  const Line& line_of(rewrite::Index index) {
    Line& line = lines_[index];
    if (!line.text.empty()) return line;
    const ListedInstruction& listed = listing_.instructions[index];
    const sass::Instruction instruction = listing_.decode(index);
    line.offset = fmt::format("{:04x} ", listed.offset);
    line.text = fmt::format(" {:{}}", sass::to_string(instruction, listing_.sm, listed.offset), kInstructionColumns);
    if (listed.line != 0) {
      const std::string file = std::filesystem::path(listing_.files[listed.file]).filename();
      line.text += fmt::format(" ; {}:{}", printable(file), listed.line);
    }
    line.unpadded_size = line.text.find_last_not_of(' ') + 1;
    line.if_no_lane = " ; " + why_no_lane_executes(instruction.guard);
    return line;
  }

  const Listing& listing_;
  std::vector<Line> lines_;  // Each is made when it is first needed.
  uint32_t function_ = 0;
};

}  // namespace

std::unique_ptr<Form> make_text_form(const Listing& listing) { return std::make_unique<TextForm>(listing); }

}  // namespace nanscope::trace
