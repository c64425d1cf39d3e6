// The form that the Accel-Sim simulator reads. docs/trace.md has its rules.
#include <bit>
#include <utility>

#include <fmt/ranges.h>

#include "sass/table.h"
#include "sass/timing.h"
#include "support/number.h"
#include "tools/trace/output/format.h"
#include "tools/trace/output/line.h"

namespace nanscope::trace {
namespace {

using sass::OperandKind;

constexpr size_t kMostSources = 4;  // The simulator's parser has room for no more.
constexpr int kUsualAccessBytes = 4;
constexpr int kByteBits = 8;
constexpr int kFirstVersionWithLines = 4;
constexpr std::string_view kEmptyTransfer = "0 0x0 0 0 0 4 0x0 0 ";

bool is_printed(const sass::Instruction& instruction, size_t position) {
  const sass::OperandSpec& spec = instruction.layout->operands[position];
  return spec.shown == sass::Shown::Always || !sass::is_default(instruction.operands[position], spec);
}

// The first modifier such as 64 or U8 tells.
int access_bytes(const sass::Instruction& instruction) {
  for (const sass::Mod modifier : instruction.modifiers) {
    std::string_view digits = name(modifier);
    if (digits.starts_with('U')) digits.remove_prefix(1);
    if (const int bits = parse_number<int>(digits).value_or(0); bits >= kByteBits) return bits / kByteBits;
  }
  return kUsualAccessBytes;
}

int64_t last_integer(const sass::Instruction& instruction) {
  int64_t last = 0;
  for (size_t i = 0; i < instruction.operands.size(); ++i) {
    const sass::Operand& operand = instruction.operands[i];
    if (operand.kind != OperandKind::Immediate || !is_printed(instruction, i)) continue;
    const sass::Number number = instruction.layout->operands[i].number;
    if (number == sass::Number::Unsigned) last = operand.value;
    if (number == sass::Number::Signed) last = static_cast<int32_t>(operand.value);
  }
  return last;
}

// The destination, the opcode and the sources.
std::string operation_text(const sass::Instruction& instruction) {
  std::string destination = "0";
  std::vector<uint8_t> sources;
  bool is_first = true;
  for (size_t i = 0; i < instruction.operands.size(); ++i) {
    if (!is_printed(instruction, i)) continue;
    const sass::Operand& operand = instruction.operands[i];
    if (std::exchange(is_first, false) && operand.kind == OperandKind::Register) {
      destination = fmt::format("1 R{}", operand.index);
    } else if (operand.kind == OperandKind::Register ||
               (operand.kind == OperandKind::Memory && !instruction.guard.uniform)) {
      if (sources.size() < kMostSources) sources.push_back(operand.index);
    }
  }
  std::string text = fmt::format(" {} {} {} ", destination, opcode_text(instruction), sources.size());
  for (const uint8_t source : sources) text += fmt::format("R{} ", source);
  if (name(instruction.op).ends_with("GMMA")) text += sass::commits_group(instruction) ? "1 " : "0 ";
  return text;
}

bool are_adjacent(uint32_t lanes) {
  return std::countl_zero(lanes) + std::popcount(lanes) + std::countr_zero(lanes) == kWarpLanes;
}

// The simulator keeps a stride in an int.
bool has_small_stride(std::span<const uint64_t> addresses) {
  return is_strided(addresses) && std::in_range<int32_t>(static_cast<int64_t>(addresses[1] - addresses[0]));
}

class AccelSimForm : public Form {
 public:
  AccelSimForm(const Listing& listing, const AccelSimOptions& options)
      : listing_(listing), options_(options), lines_(listing.instructions.size()) {}

  void begin_launch(OutputFile& out, const SpooledLaunch& spooled) override {
    const auto put = [&](std::string_view key, const auto& value) { out.write(fmt::format("-{} = {}\n", key, value)); };
    const Launch& launch = spooled.launch;
    const Progress& progress = spooled.progress;
    put("kernel name", listing_.name());
    put("kernel id", launch.number);
    put("grid dim", fmt::format("({})", fmt::join(launch.blocks, ",")));
    put("block dim", fmt::format("({})", fmt::join(launch.threads, ",")));
    put("shmem", listing_.static_shared_bytes + progress.dynamic_shared_bytes);
    put("nregs", listing_.registers);
    put("binary version", listing_.sm.number);
    put("cuda stream id", launch.stream);
    put("shmem base_addr", fmt::format("{:#018x}", progress.shared_window));
    put("local mem base_addr", fmt::format("{:#018x}", progress.local_window));
    put("nvbit version", std::string_view("nanscope-" NANSCOPE_VERSION));
    put("accelsim tracer version", options_.version);
    if (has_immediates()) put("enable lineinfo", options_.lines ? 1 : 0);
    out.write(fmt::format("\n#traces format = {}{}PC mask ndst [Rd] opcode nsrc [Rs...] width [mode addresses]{}\n\n",
                          options_.raw ? "bx by bz warp sm slot " : "", options_.lines ? "line " : "",
                          has_immediates() ? " imm" : ""));
  }

  void begin_block(OutputFile& out, const Dimensions& block) override {
    if (!options_.raw) out.write(fmt::format("\n#BEGIN_TB\n\nthread block = {}\n", fmt::join(block, ",")));
  }

  void begin_warp(OutputFile& out, const WarpPlace& place, uint64_t instructions) override {
    if (options_.raw) {
      place_ = fmt::format("{} {} {} {} ", fmt::join(place.block, " "), place.warp, place.core >> kMultiprocessorShift,
                           place.core % (1U << kMultiprocessorShift));
    } else {
      out.write(fmt::format("\nwarp = {}\ninsts = {}\n", place.warp, instructions));
    }
  }

  void write(OutputFile& out, const Execution& execution) override {
    const Line& line = line_of(execution.instruction);
    if (line.is_transfer) {
      begin_line(out, line, execution.guarded);
      write_transfer(out, line, execution);
      return out.write(line.end);
    }
    if (options_.raw && line.addresses > 1) write_line(out, line, execution.guarded, execution.destinations);
    write_line(out, line, execution.guarded, execution.addresses);
  }

  void end_block(OutputFile& out) override {
    if (!options_.raw) out.write("\n#END_TB\n");
  }

 private:
  struct Line {
    std::string before_mask;
    std::string before_addresses;
    std::string end;
    ptrdiff_t addresses = 0;   // In each lane.
    bool is_transfer = false;  // A bulk or tensor copy.
    bool is_multicast = false;
  };

  bool has_immediates() const { return options_.version >= kFirstVersionWithLines; }

  const Line& line_of(rewrite::Index index) {
    Line& line = lines_[index];
    if (!line.end.empty()) return line;
    const ListedInstruction& listed = listing_.instructions[index];
    const sass::Instruction instruction = listing_.decode(index);
    line.addresses = count_lane_addresses(instruction);
    line.before_mask = fmt::format("{}{:04x} ", options_.lines ? fmt::format("{} ", listed.line) : "", listed.offset);
    line.is_transfer = bulk_operands(instruction) || is_tensor_copy(instruction);
    line.is_multicast = instruction.has(sass::Mod::MULTICAST);
    line.before_addresses = operation_text(instruction);
    if (!line.is_transfer)
      line.before_addresses += fmt::format("{} ", line.addresses > 0 ? access_bytes(instruction) : 0);
    line.end = has_immediates() ? fmt::format("{} \n", last_integer(instruction)) : "\n";
    return line;
  }

  void begin_line(OutputFile& out, const Line& line, uint32_t lanes) const {
    if (options_.raw) out.write(place_);
    out.write(line.before_mask);
    out.write(LinePart().mask(lanes));
    out.write(line.before_addresses);
  }

  void write_line(OutputFile& out, const Line& line, uint32_t lanes, std::span<const uint64_t> addresses) const {
    begin_line(out, line, lanes);
    if (line.addresses > 0) write_addresses(out, lanes, addresses);
    out.write(line.end);
  }

  void write_transfer(OutputFile& out, const Line& line, const Execution& execution) const {
    if (!execution.bulk) return out.write(kEmptyTransfer);
    const BulkExtent& bulk = *execution.bulk;
    out.write(fmt::format("{} {:#010x} {} {} 0 ", kBulkUnitBytes, bulk.barrier,
                          line.is_multicast ? fmt::format("1 {:#06x}", bulk.blocks) : "0", bulk.bytes()));
    const uint32_t units = execution.addresses.empty() ? 0 : bulk.units;
    const uint64_t first = units == 0 ? 0 : execution.addresses.front();
    if (options_.compress_addresses) {
      out.write(fmt::format("4 {:#x} {} ", first, units));
      const std::string step = fmt::format("{} ", kBulkUnitBytes);
      for (uint32_t unit = 1; unit < units; ++unit) out.write(step);
    } else {
      out.write(fmt::format("3 {} ", units));
      for (uint64_t unit = 0; unit < units; ++unit)
        out.write(LinePart().address(first + unit * kBulkUnitBytes, LinePart::kAddressDigits).text(" "));
    }
  }

  void write_addresses(OutputFile& out, uint32_t lanes, std::span<const uint64_t> addresses) const {
    LinePart part;
    if (!options_.compress_addresses) {
      part.text("0 ");
      for (const uint64_t address : addresses) part.address(address, LinePart::kAddressDigits).text(" ");
    } else if (addresses.empty()) {
      part.text("1 0x0 0 ");
    } else if (are_adjacent(lanes) && has_small_stride(addresses)) {
      part.text("1 ").address(addresses[0]).text(" ").difference(addresses[0], addresses[1]).text(" ");
    } else {
      part.text("2 ").address(addresses[0]).text(" ");
      for (size_t i = 1; i < addresses.size(); ++i) part.difference(addresses[i - 1], addresses[i]).text(" ");
    }
    out.write(part);
  }

  const Listing& listing_;
  AccelSimOptions options_;
  std::vector<Line> lines_;  // Each is made when it is first needed.
  std::string place_;
};

}  // namespace

std::unique_ptr<Form> make_accel_sim_form(const Listing& listing, const AccelSimOptions& options) {
  return std::make_unique<AccelSimForm>(listing, options);
}

}  // namespace nanscope::trace
