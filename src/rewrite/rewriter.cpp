#include "rewrite/rewriter.h"

#include <algorithm>

#include "rewrite/control_flow.h"
#include "rewrite/scratch.h"
#include "sass/launch_constants.h"

namespace nanscope::rewrite {
namespace {

using sass::Op;

constexpr sass::Sm kFirstWithLdcu{100};
constexpr sass::Control kSlotControl{.stall = 5};

bool must_stay_single(const sass::Instruction& instruction) {
  return sass::is_synchronising(instruction.op) || target_position(instruction).has_value();
}

std::optional<int> stack_bytes(const Probe& probe, Observers observers) {
  std::optional<int> bytes = probe.stack_bytes();
  for (const Observer* observer : observers) bytes = std::max(bytes, observer->stack_bytes());
  return bytes;
}

class SectionWriter {
 public:
  SectionWriter(const Analysis& analysis, const Hazards& hazards, size_t section, Probe& probe, Observers observers)
      : program_(analysis.program()),
        section_(program_.sections[section]),
        assembly_(program_, section),
        context_{analysis, hazards, assembly_},
        probe_(probe),
        observers_(observers) {}

  Listing write() {
    probe_.begin_section(context_);
    for (Observer* observer : observers_) observer->begin_section(context_);
    const Label entry = assembly_.new_label();
    assembly_.bind(entry, Stream::Hot);
    if (section_.first == 0) write_prologue();
    for (BlockId id = program_.block_of[section_.first]; id <= program_.block_of[section_.end - 1]; ++id) {
      write_block(id);
      write_slots(program_.blocks[id], entry);
    }
    return assembly_.link();
  }

 private:
  void write_prologue() {
    Emitter emitter(context_, Stream::Hot);
    if (const auto& base = context_.analysis.stack_base(); base && stack_bytes(probe_, observers_))
      load_stack_base(emitter, *base);
    probe_.prologue(emitter);
    for (Observer* observer : observers_) observer->prologue(emitter);
    emitter.finish();
  }

  void load_stack_base(Emitter& emitter, const sass::Operand& base) const {
    const sass::Operand top = sass::constant(0, sass::stack_top_offset(program_.sm));
    if (base.index != kStackPointer) {
      emitter.emit(program_.sm >= kFirstWithLdcu ? Op::LDCU : Op::ULDC, {}, {sass::ureg(base.uniform), top});
    } else if (!observers_.empty() ||  // They may use the stack before the first instruction.
               !program_.instructions.front().writes.contains(sass::register_slot(kStackPointer))) {
      emitter.move(kStackPointer, top);
    }
  }

  void write_block(BlockId id) {
    const Block& block = program_.blocks[id];
    assembly_.bind(assembly_.block_label(block.first), Stream::Hot);
    if (reads_own_address(program_.instructions[block.first])) {
      if (block.reachable && !observers_.empty()) observe_in_place(id);
      Emitter(context_, Stream::Hot).jump(assembly_.slot_label(block.first));
    } else if (block.reachable && (!observers_.empty() || probe_.wants(block))) {
      write_stretches(block, context_.analysis.points(id));
    } else {
      for (Index index = block.first; index < block.end; ++index) copy_original(context_, Stream::Hot, index);
    }
  }

  // For an instruction that runs in its old slot, where nothing can follow it.
  void observe_in_place(BlockId id) {
    const Index index = program_.blocks[id].first;
    const std::vector<Point> points = context_.analysis.points(id);
    for (Observer* observer : observers_) observer->before({context_, Stream::Hot, index, index, points.front()});
  }

  void write_stretches(const Block& block, std::span<const Point> points) {
    const bool is_wanted = probe_.wants(block);
    Index first = block.first;
    for (Index last = first; last < block.end; ++last) {
      if (last + 1 < block.end && !must_stay_single(program_.instructions[last])) continue;
      const Stretch stretch(context_, first, points.subspan(first - block.first, last + 2 - first), observers_);
      if (is_wanted) probe_.instrument(stretch);
      stretch.copy(is_wanted ? last : first, last + 1, Stream::Hot);
      first = last + 1;
    }
  }

  // No way leads into the middle of a block. If we were wrong about that, a trap is better than a wrong result.
  void write_slots(const Block& block, Label entry) {
    if (reads_own_address(program_.instructions[block.first])) {
      return copy_original(context_, Stream::Slots, block.first);
    }
    Emitter emitter(context_, Stream::Slots);
    emitter.jump(block.first == section_.first ? entry : assembly_.block_label(block.first));
    for (Index index = block.first + 1; index < block.end; ++index)
      assembly_.append(Stream::Slots, {index == 1 && index + 1 < block.end ? encode_signature() : trap_});
  }

  // The driver looks for equal code by its size and first bytes, and compares all that has the same. So twins of one
  // size must not begin alike. This does nothing, and a trap follows it.
  sass::Word encode_signature() const {
    const auto signature = static_cast<uint32_t>(std::hash<std::string_view>{}(section_.function.name));
    const std::array operands{sass::reg(sass::kRZ), sass::imm(signature)};
    return sass::with_control(sass::encode(program_.sm, Op::MOV, {}, operands), kSlotControl);
  }

  sass::Word encode_trap() const {
    const std::array modifiers{sass::Mod::TRAP};
    const std::array operands{sass::imm(1)};
    return sass::with_control(sass::encode(program_.sm, Op::BPT, modifiers, operands), kSlotControl);
  }

  const Program& program_;
  const Section& section_;
  Assembly assembly_;
  SectionContext context_;
  Probe& probe_;
  Observers observers_;
  sass::Word trap_ = encode_trap();
};

}  // namespace

void Stretch::copy(Index begin, Index end, Stream stream) const {
  const size_t count = context_.analysis.program().instructions.size();
  for (Index index = begin; index < end; ++index) {
    for (Observer* observer : observers_) observer->before({context_, stream, index, index, point(index)});
    copy_original(context_, stream, index);
    if (index + 1 == count) continue;
    for (Observer* observer : observers_) observer->after({context_, stream, index, index + 1, point(index + 1)});
  }
}

std::vector<Listing> rewrite(const Analysis& analysis, Probe& probe, Observers observers) {
  const Hazards hazards(analysis.program().sm);
  std::vector<Listing> listings;
  for (size_t section = 0; section < analysis.program().sections.size(); ++section) {
    listings.push_back(SectionWriter(analysis, hazards, section, probe, observers).write());
  }
  return listings;
}

cubin::RewrittenKernel to_kernel(const Analysis& analysis, const Probe& probe, const std::vector<Listing>& listings,
                                 Observers observers) {
  const Program& program = analysis.program();
  cubin::RewrittenKernel kernel{.register_count = analysis.register_count()};
  kernel.uses_barrier = std::ranges::any_of(observers, &Observer::uses_barrier);
  for (const Observer* observer : observers) kernel.extra_shared_bytes += observer->shared_bytes();
  if (const auto bytes = stack_bytes(probe, observers))
    kernel.extra_stack_bytes = static_cast<uint32_t>(kSpillBytes + *bytes);
  for (size_t i = 0; i < listings.size(); ++i) {
    const Section& section = program.sections[i];
    cubin::RewrittenFunction& function = kernel.functions.emplace_back();
    function.id = section.function.id;
    function.code.reserve(listings[i].lines.size());
    for (const Line& line : listings[i].lines) {
      const uint32_t offset = static_cast<uint32_t>(function.code.size()) * sass::kWordBytes;
      if (line.callee != 0) {
        function.added_calls.push_back({.offset = offset, .callee = line.callee});
      } else if (line.origin != kInserted) {
        function.placements.push_back(
            {.old_offset = (line.origin - section.first) * sass::kWordBytes, .new_offset = offset});
      }
      function.code.push_back(line.word);
    }
  }
  return kernel;
}

}  // namespace nanscope::rewrite
