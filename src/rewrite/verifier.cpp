#include "rewrite/verifier.h"

#include <algorithm>
#include <map>
#include <unordered_map>

#include "rewrite/control_flow.h"
#include "rewrite/emitter.h"
#include "rewrite/path_state.h"
#include "rewrite/verified_tails.h"
#include "support/error.h"

namespace nanscope::rewrite {
namespace {

using sass::Instruction;
using sass::Op;
using sass::RegisterSet;

struct Path {
  TimingState timing;
  ValueState values;
  Index next_original = 0;
};

// Each line is checked when all the forward paths into it have arrived. Code that loops is checked again, until what
// comes back to the top of each loop no longer changes.
class SectionVerifier {
 public:
  SectionVerifier(const Analysis& analysis, const Hazards& hazards, const Section& section, const Listing& listing)
      : analysis_(analysis),
        program_(analysis.program()),
        hazards_(hazards),
        section_(section),
        listing_(listing),
        first_block_(program_.block_of[section.first]),
        starts_block_(listing.lines.size() + 1),
        ways_in_(listing.lines.size()),
        steps_(listing.lines.size()) {
    for (const uint32_t line : listing.block_starts) starts_block_[line] = true;
  }

  void run() {
    for (BlockId id = first_block_; id < first_block_ + listing_.block_starts.size(); ++id) {
      if (!program_.blocks[id].reachable) continue;
      check_slot(program_.blocks[id].first);
      if (!reads_own_address(program_.instructions[program_.blocks[id].first])) check_block(id);
    }
  }

 private:
  static constexpr size_t kMostDecoded = 1024;

  struct Step {
    std::optional<uint32_t> target;
    bool goes_on = true;
    bool calls = false;
    bool loops = false;            // Its target leads here again.
    std::optional<uint32_t> tail;  // The routine ends by jumping there.
  };
  struct Walk {
    const Block* block = nullptr;  // Null in a routine.
    std::span<const Point> points;
    std::optional<uint32_t> next_block;  // Its first line, if the block can run on into one.
    RoutineEffect routine;
    uint32_t tails_end = 0;  // A routine's tails lie before its first line.
    std::vector<std::pair<uint32_t, ValueState>> tails;
    uint32_t lowest_line = UINT32_MAX;
    uint32_t highest_line = 0;
    std::map<uint32_t, ValueState> repeats;  // What has come back to each loop's first line.
    bool repeats_changed = false;
  };

  Instruction decode(uint32_t line) const {
    if (line >= listing_.lines.size()) throw Error("control runs past the end of '{}'", section_.function.name);
    return sass::decode(listing_.lines[line].word, program_.sm);
  }

  // A line is needed once to find its block's paths, and once to check it.
  const Instruction& recall(uint32_t line) {
    if (const auto known = decoded_.find(line); known != decoded_.end()) return known->second;
    if (decoded_.size() == kMostDecoded) decoded_.clear();
    return decoded_.emplace(line, decode(line)).first->second;
  }

  static uint32_t target_of(const Instruction& instruction, uint32_t line) {
    return static_cast<uint32_t>(line + 1 +
                                 instruction.operands[target_position(instruction).value()].value / sass::kWordBytes);
  }

  uint32_t new_start(Index index) const { return listing_.block_starts[program_.block_of[index] - first_block_]; }

  void check_slot(Index index) const {
    const uint32_t slot = index - section_.first;
    if (listing_.lines[slot].origin == index && reads_own_address(program_.instructions[index])) return;
    const Instruction branch = decode(slot);
    const uint32_t expected = index == 0 ? section_.end : new_start(index);  // The prologue comes first.
    if (branch.op != Op::BRA || !branch.guard.always() || target_of(branch, slot) != expected) {
      throw Error("the old slot at {:#x} does not lead to its new place", slot * sass::kWordBytes);
    }
  }

  void check_block(BlockId id) {
    const Block& block = program_.blocks[id];
    const std::vector<Point> points = analysis_.points(id);
    Path path{.next_original = block.first};
    for (const RecentInstruction& recent : analysis_.recent(block.first)) {
      const Instruction& instruction = program_.instructions[recent.index];
      path.timing.assume_issued(hazards_.access(instruction, instruction.control), recent.cycles_ago);
    }
    path.timing.set_program_scoreboards(points.front().scoreboards);
    Walk walk{.block = &block, .points = points};
    if (block.end < section_.end) walk.next_block = new_start(block.end);
    follow(new_start(block.first), path, walk);
  }

  const RoutineEffect& routine_at(uint32_t line) {
    if (const auto known = routines_.find(line); known != routines_.end()) return known->second;
    Walk walk{.tails_end = line};
    follow(line, {}, walk);
    for (const auto& [first, values] : walk.tails) {
      const RoutineEffect effect = check_tail(first, values);
      walk.routine.values.merge(effect.values);
      walk.routine.registers |= effect.registers;
    }
    return routines_.emplace(line, std::move(walk.routine)).first->second;
  }

  RoutineEffect check_tail(uint32_t first, const ValueState& values) {
    Tail tail{program_.sm, stack_base_, values, std::span(listing_.lines).subspan(first)};
    if (std::optional<RoutineEffect> known = recall_tail(tail)) return *std::move(known);
    Walk walk;
    follow(first, {.values = values}, walk);
    tail.lines = tail.lines.first(walk.highest_line + 1 - first);
    if (walk.lowest_line == first) remember_tail(tail, walk.routine);
    return walk.routine;
  }

  Step step_from(uint32_t line, const Walk& walk) {
    if (line >= listing_.lines.size()) throw Error("control runs past the end of '{}'", section_.function.name);
    const Index origin = listing_.lines[line].origin;
    if (listing_.lines[line].callee != 0) return {.goes_on = false};
    if (origin != kInserted)
      return {.goes_on = walk.block == nullptr || origin + 1 != walk.block->end || walk.next_block.has_value()};
    const Instruction& instruction = recall(line);
    if (instruction.op == Op::RET && walk.block == nullptr) return {.goes_on = false};
    if (!sass::is_control_flow(instruction.op)) return {};
    if (instruction.op != Op::BRA) throw Error("inserted code holds a {}", name(instruction.op));
    const uint32_t target = target_of(instruction, line);
    if (target >= listing_.first_routine && target < walk.tails_end && instruction.guard.always())
      return {.goes_on = false, .tail = target};
    const bool calls = walk.block != nullptr && target >= listing_.first_routine;
    return {.target = target, .goes_on = calls || !instruction.guard.always(), .calls = calls};
  }

  // A loop's body is one run of lines, and ends with the branch back to its first. No instruction of the program is in
  // it.
  bool closes_loop(uint32_t line, uint32_t target) const {
    const auto is_inserted = [](const Line& other) { return other.origin == kInserted; };
    return target <= line && std::all_of(&listing_.lines[target], &listing_.lines[line], is_inserted);
  }

  void count_ways_in(uint32_t start, const Walk& walk) {
    std::vector<uint32_t> pending{start};
    const auto arrive = [&](uint32_t line) {
      if (line == walk.next_block) return;
      if (line >= ways_in_.size()) throw Error("a branch leaves '{}'", section_.function.name);
      if (starts_block_[line]) throw Error("inserted code leaves its block for {:#x}", line * sass::kWordBytes);
      if (ways_in_[line]++ == 0) pending.push_back(line);
    };
    while (!pending.empty()) {
      const uint32_t line = pending.back();
      pending.pop_back();
      Step& step = steps_[line] = step_from(line, walk);
      const bool branches = step.target && !step.calls;
      step.loops =
          branches && closes_loop(line, *step.target) && (*step.target == start || ways_in_[*step.target] != 0);
      if (branches && !step.loops) arrive(*step.target);
      if (step.goes_on) arrive(line + 1);
    }
  }

  void follow(uint32_t start, const Path& first, Walk& walk) {
    do {
      walk.repeats_changed = false;
      follow_once(start, first, walk);
    } while (walk.repeats_changed);
  }

  void repeat(uint32_t line, uint32_t target, const Path& path, Walk& walk) const {
    try {
      path.timing.require_settled(false);
    } catch (const Error& error) {
      fail(line, error.what());
    }
    const auto [known, is_new] = walk.repeats.try_emplace(target, path.values);
    const ValueState before = known->second;
    known->second.merge(path.values);
    walk.repeats_changed |= is_new || known->second != before;
  }

  void leave_block(uint32_t line, const Path& path, const Walk& walk) const {
    if (listing_.lines[line].origin != kInserted) return;
    try {
      if (path.next_original != walk.block->end) throw Error("inserted code leaves its block");
      if (walk.points.back().live.intersects(path.values.overwritten())) {
        throw Error("inserted code left a live register overwritten");
      }
      path.timing.require_settled(false);
    } catch (const Error& error) {
      fail(line, error.what());
    }
  }

  void follow_once(uint32_t start, Path first, Walk& walk) {
    count_ways_in(start, walk);
    std::unordered_map<uint32_t, Path> waiting;
    std::vector<std::pair<uint32_t, Path>> ready;
    ready.emplace_back(start, std::move(first));
    // Says whether this was the last path into the line.
    const auto arrive = [&](uint32_t from, uint32_t line, Path& path) {
      if (line == walk.next_block) {
        leave_block(from, path, walk);
        return false;
      }
      if (const auto other = waiting.find(line); other != waiting.end()) {
        if (other->second.next_original != path.next_original) fail(line, "paths meet at different instructions");
        path.timing.merge(other->second.timing);
        path.values.merge(other->second.values);
        waiting.erase(other);
      }
      if (--ways_in_[line] == 0) return true;
      waiting.emplace(line, path);
      return false;
    };

    while (!ready.empty()) {
      auto [line, path] = std::move(ready.back());
      ready.pop_back();
      for (bool goes_on = true; goes_on; ++line) {
        const Step step = steps_[line];
        if (const auto again = walk.repeats.find(line); again != walk.repeats.end()) path.values.merge(again->second);
        check_line(line, step, path, walk);
        if (step.loops) {
          repeat(line, step.target.value(), path, walk);
        } else if (step.target && !step.calls) {
          Path taken = path;
          if (arrive(line, *step.target, taken)) ready.emplace_back(*step.target, std::move(taken));
        }
        goes_on = step.goes_on && arrive(line, line + 1, path);
      }
    }
    if (!waiting.empty()) fail(waiting.begin()->first, "inserted code loops around the program's own");
  }

  [[noreturn]] void fail(uint32_t line, std::string_view why) const {
    const uint32_t offset = line * sass::kWordBytes;
    throw Error("the verifier rejects '{}' at {:#x}: {}", sass::to_string(decode(line), program_.sm, offset), offset,
                why);
  }

  void check_line(uint32_t line, const Step& step, Path& path, Walk& walk) {
    walk.lowest_line = std::min(walk.lowest_line, line);
    walk.highest_line = std::max(walk.highest_line, line);
    const RoutineEffect* callee = step.calls ? &routine_at(step.target.value()) : nullptr;
    try {
      const Instruction& instruction = recall(line);
      const Index origin = listing_.lines[line].origin;
      path.timing.issue(instruction, origin == kInserted, hazards_);
      if (origin != kInserted) return check_original(line, instruction, path, walk);

      path.values.run_inserted(instruction, stack_base_);
      RegisterSet written = instruction.writes;
      if (callee != nullptr) {
        check_call(line, path);
        path.values.run_routine(callee->values);
        written |= callee->registers;
      }
      if (walk.block != nullptr) {
        check_registers(instruction.reads, written, walk.points[path.next_original - walk.block->first]);
      } else {
        walk.routine.registers |= written;
        if (!step.goes_on && !step.target) {
          path.timing.require_settled(true);
          if (step.tail) {
            walk.tails.emplace_back(*step.tail, path.values);
          } else {
            walk.routine.values.merge(path.values);
          }
        }
      }
    } catch (const Error& error) {
      fail(line, error.what());
    }
  }

  void check_call(uint32_t line, const Path& path) const {
    path.timing.require_settled(true);
    uint32_t before = line - 1;
    while (decode(before).op == Op::NOP) --before;
    const Instruction link = decode(before);
    if (link.op != Op::MOV || link.operands[1].value != int64_t{line + 1} * sass::kWordBytes) {
      throw Error("the routine would return elsewhere");
    }
  }

  void check_registers(const RegisterSet& read, const RegisterSet& written, const Point& point) const {
    if (written.intersects(analysis_.untouchable())) throw Error("it writes a register that must not be touched");
    (read | written).for_each([&](sass::Slot slot) {
      if (slot >= point.register_limit && slot < sass::kGeneralRegisters) {
        throw Error("R{} is beyond the warp's {} registers", slot, point.register_limit);
      }
    });
  }

  void check_original(uint32_t line, const Instruction& copy, Path& path, const Walk& walk) const {
    const Index origin = listing_.lines[line].origin;
    if (walk.block == nullptr || origin != path.next_original++) throw Error("it is out of order");
    if (listing_.lines[line].callee != 0) {
      check_direct_call(listing_.lines[line]);
    } else {
      check_unchanged(line, copy, origin);
    }
    const Point& point = walk.points[origin - walk.block->first];
    if (point.live.intersects(path.values.overwritten())) throw Error("inserted code left a live register overwritten");
    path.values.run_original(copy);
    if (origin + 1 == walk.block->end) path.timing.require_settled(false);
    path.timing.set_program_scoreboards(walk.points[origin + 1 - walk.block->first].scoreboards);
  }

  void check_direct_call(const Line& line) const {
    const auto is_callee = [&](size_t procedure) {
      return program_.sections[program_.section_of(program_.procedures[procedure].entry)].function.id == line.callee;
    };
    if (!called_pointer(program_, line.origin) ||
        std::ranges::none_of(program_.call_at(line.origin)->callees, is_callee)) {
      throw Error("it calls a function that the analyses did not expect");
    }
    if (line.word != direct_form(program_, line.origin)) throw Error("it differs from the original");
  }

  void check_unchanged(uint32_t line, const Instruction& copy, Index origin) const {
    const Instruction& original = program_.instructions[origin];
    sass::Control control = copy.control;
    const bool lost_drain = original.control.stall == 0 && control.stall != 0;
    if (control.stall < original.control.stall || lost_drain) throw Error("its stall was shortened");
    control.stall = original.control.stall;
    control.yield = original.control.yield;

    auto operands = copy.operands;
    if (has_relative_target(program_, origin)) {
      const uint32_t old_target = target_of(original, origin - section_.first);
      const uint32_t expected = target_is_base(original) ? old_target : new_start(section_.first + old_target);
      if (target_of(copy, line) != expected) throw Error("it leads somewhere else now");
      const size_t position = target_position(original).value();
      operands[position] = original.operands[position];
    }
    if (copy.op != original.op || copy.guard != original.guard || copy.modifiers != original.modifiers ||
        operands != original.operands || control != original.control) {
      throw Error("it differs from the original");
    }
  }

  const Analysis& analysis_;
  const Program& program_;
  const Hazards& hazards_;
  const Section& section_;
  const Listing& listing_;
  const sass::Operand stack_base_ = analysis_.stack_base().value_or(sass::Operand{});
  BlockId first_block_;
  std::vector<bool> starts_block_;
  std::vector<uint32_t> ways_in_;
  std::vector<Step> steps_;
  std::unordered_map<uint32_t, Instruction> decoded_;
  std::map<uint32_t, RoutineEffect> routines_;
};

}  // namespace

void verify(const Analysis& analysis, std::span<const Listing> listings) {
  const Hazards hazards(analysis.program().sm);
  for (size_t i = 0; i < listings.size(); ++i) {
    SectionVerifier(analysis, hazards, analysis.program().sections[i], listings[i]).run();
  }
}

}  // namespace nanscope::rewrite
