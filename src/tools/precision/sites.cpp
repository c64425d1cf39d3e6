#include "tools/precision/sites.h"

#include <algorithm>
#include <array>
#include <map>
#include <ranges>

#include <boost/container_hash/hash.hpp>

#include "probes/codegen/operand_access.h"
#include "rewrite/control_flow.h"
#include "tools/precision/number.h"

namespace nanscope::precision {
namespace {

using arithmetic::Format;
using arithmetic::Kind;
using arithmetic::Operation;
using arithmetic::Value;
using rewrite::Index;
using sass::Mod;

// Of one operation in one block. Each costs every warp three instructions.
constexpr size_t kMostCopies = 8;
constexpr size_t kMostCopiesInLoop = 4;

class SiteFinder {
 public:
  SiteFinder(const rewrite::Program& program, const cubin::LineTable& lines)
      : program_(program), lines_(lines), in_loop_(rewrite::find_blocks_in_loops(program)) {}

  std::vector<Site> run() && {
    for (const Index index : ssa_.order()) add_instruction(index);
    for (const arithmetic::Routine& routine : routines_.all) add_routine(routine);
    std::ranges::stable_sort(sites_, {}, &Site::instruction);
    thin_out();
    for (Site& site : sites_) {
      if (site.operation != Operation::Divide && !is_exponential(site.operation))
        site.context = contexts_.of_instruction(site.instruction, site.is_in_loop);
    }
    number_inner_loops();
    return std::move(sites_);
  }

 private:
  Argument take(Site& site, const Value& value) const {
    boost::container::static_vector<sass::Operand, 2> words;
    if (value.format == Format::F64) words.push_back(probes::low_word(value));
    words.push_back(probes::top_word(value));
    for (sass::Operand& word : words) word.negated = word.absolute = false;
    auto found = std::search(site.words.begin() + site.loaded_words, site.words.end(), words.begin(), words.end());
    if (found == site.words.end()) found = site.words.insert(found, words.begin(), words.end());
    const sass::Operand& operand = value.operand;
    const arithmetic::Term term = terms_.word(site.instruction, operand, 0);
    return {{value.format, value.element, operand.negated, operand.absolute},
            static_cast<uint8_t>(found - site.words.begin()),
            !term.is_value()};
  }

  void add_element(Site& site, std::span<const Value> values) const {
    Arguments& arguments = site.elements.emplace_back();
    for (const Value& value : values) arguments.push_back(take(site, value));
    if (std::ranges::all_of(arguments, &Argument::is_supplied) && site.operation != Operation::Atomic)
      site.elements.pop_back();
  }

  void add(Site site) {
    if (site.elements.empty()) return;
    site.is_in_loop = in_loop_[program_.block_of[site.instruction]];
    site.likeness = contexts_.shape_of(site.shown);
    const cubin::FunctionId function = program_.sections[program_.section_of(site.shown)].function.id;
    for (const cubin::SourceFrame& frame : lines_.frames(function, program_.offset_of(site.shown)))
      boost::hash_combine(site.likeness, std::tie(frame.file, frame.line));
    sites_.push_back(std::move(site));
  }

  // Its bound may be the largest value of a narrower format.
  bool may_clip(const arithmetic::Lane& lane, Index index) const {
    return lane.arguments.size() == 2 && std::ranges::any_of(lane.arguments, [&](const Value& bound) {
             if (const auto literal = probes::literal_of(bound)) return format_that_ends_at(*literal).has_value();
             return !terms_.word(index, bound.operand, 0).is_value();
           });
  }

  void add_instruction(Index index) {
    const sass::Instruction& instruction = ssa_.instruction(index);
    const arithmetic::Semantics& step = ssa_.step(index);
    const bool is_uniform = arithmetic::vector_form(instruction.op) != instruction.op;
    // Whoever names a rounding mode has thought about rounding.
    const bool is_deliberate = instruction.has_any({Mod::RZ, Mod::RM, Mod::RP, Mod::RS, Mod::SAT});
    if (routines_.muted[index] || is_uniform || is_deliberate || program_.is_relocated(index) || !step.typed) return;
    Site site{.instruction = index,
              .shown = index,
              .operation = operation_of(instruction, step),
              .format = step.format,
              .flushes = instruction.has_any({Mod::FTZ, Mod::FMZ}),
              .saturates = instruction.has(Mod::SATFINITE),
              .drops_negatives = instruction.has(Mod::RELU)};
    if (step.kind == Kind::Atomic) return add_atomic(std::move(site));
    if (step.kind == Kind::FromInteger) return add_integer_cast(std::move(site));
    const bool narrows =
        step.kind == Kind::Convert && bits_of(step.format) < bits_of(step.source_format) && step.format != Format::E8M0;
    // A product may scale its result by a power of two, which only a division's steps use.
    const bool computes = (step.kind == Kind::Add || step.kind == Kind::Multiply || step.kind == Kind::MultiplyAdd) &&
                          !instruction.has_any({Mod::D2, Mod::D4, Mod::D8, Mod::M2, Mod::M4, Mod::M8});
    if (!narrows && !computes && step.kind != Kind::MinMax) return;
    for (const arithmetic::Lane& lane : lanes_of(instruction, step)) {
      if (step.kind != Kind::MinMax || may_clip(lane, index))
        add_element(site, {lane.arguments.data(), lane.arguments.size()});
    }
    add(std::move(site));
  }

  void add_integer_cast(Site site) {
    const sass::Instruction& instruction = ssa_.instruction(site.instruction);
    const bool is_wide = instruction.has_any({Mod::S64, Mod::U64});
    if (instruction.has_any({Mod::S8, Mod::U8, Mod::S16, Mod::U16}) || site.format == Format::F64) return;
    site.operation = Operation::Convert;
    site.integer = instruction.has_any({Mod::U32, Mod::U64}) ? Integer::Unsigned : Integer::Signed;
    add_element(site, std::array{Value{ssa_.source(site.instruction, 0), is_wide ? Format::F64 : Format::F32}});
    add(std::move(site));
  }

  // Of a vector, only the first word.
  void add_atomic(Site site) {
    const sass::Instruction& instruction = ssa_.instruction(site.instruction);
    if (!sums_in_memory(instruction, ssa_.step(site.instruction)) ||
        arithmetic::space_of(instruction) == arithmetic::Space::Shared)
      return;
    site.loaded_words = site.format == Format::F64 ? 2 : 1;
    site.words.resize(site.loaded_words);
    const sass::Operand addend = sass::reg(instruction.source(1).index, site.loaded_words);
    const uint8_t elements = bits_of(site.format) == arithmetic::kHalfBits ? 2 : 1;
    for (uint8_t element = 0; element < elements; ++element) {
      const Argument added = take(site, {addend, site.format, element});
      site.elements.push_back({{.how = added.how}, added});
    }
    add(std::move(site));
  }

  void add_routine(const arithmetic::Routine& routine) {
    if ((routine.operation != Operation::Divide && !is_exponential(routine.operation)) || routine.instructions.empty())
      return;
    // A site on a slow path would see only the rare values.
    if (program_.block_of[routine.site] != program_.block_of[std::ranges::min(routine.instructions)]) return;
    if (program_.is_relocated(routine.site) || ssa_.instruction(routine.site).guard.uniform) return;
    Site site{.instruction = routine.site,
              .shown = routine.shown,
              .operation = routine.operation,
              .format = routine.format,
              .flushes = routine.flushes,
              .context = contexts_.of_routine(routine)};
    add_element(site, {routine.arguments.data(), routine.arguments.size()});
    if (!site.context.is_only_a_term) add(std::move(site));
  }

  void thin_out() {
    std::map<std::pair<rewrite::BlockId, uint64_t>, std::vector<size_t>> copies;
    for (size_t n = 0; n < sites_.size(); ++n)
      copies[{program_.block_of[sites_[n].instruction], sites_[n].likeness}].push_back(n);
    std::vector<size_t> kept;
    for (const auto& [key, numbers] : copies) {
      const size_t count = std::min(numbers.size(), in_loop_[key.first] ? kMostCopiesInLoop : kMostCopies);
      for (size_t n = 1; n <= count; ++n) {
        kept.push_back(numbers[n * numbers.size() / count - 1]);
        sites_[kept.back()].copies = static_cast<uint32_t>(numbers.size());
      }
    }
    std::ranges::sort(kept);
    std::vector<Site> sites;
    for (const size_t n : kept) sites.push_back(std::move(sites_[n]));
    sites_ = std::move(sites);
  }

  // A loop is taken to be the code between a backward branch and its target.
  void number_inner_loops() {
    std::vector<std::pair<Index, Index>> loops;
    for (const rewrite::Block& block : program_.blocks) {
      if (!block.reachable || program_.instructions[block.end - 1].op != sass::Op::BRA) continue;
      for (const rewrite::BlockId next : block.successors) {
        if (in_loop_[next] && program_.blocks[next].first <= block.first)
          loops.emplace_back(program_.blocks[next].first, block.end);
      }
    }
    std::ranges::stable_sort(loops, {}, [](const auto& loop) { return loop.second - loop.first; });
    uint32_t count = 0;
    for (const auto& [first, end] : loops) {
      const std::ranges::subrange inside(std::ranges::lower_bound(sites_, first, {}, &Site::instruction),
                                         std::ranges::lower_bound(sites_, end, {}, &Site::instruction));
      if (inside.empty() || std::ranges::any_of(inside, &Site::inner_loop)) continue;
      ++count;
      for (Site& site : inside) site.inner_loop = count;
    }
  }

  const rewrite::Program& program_;
  const cubin::LineTable& lines_;
  const std::vector<bool> in_loop_;
  const arithmetic::Ssa ssa_{program_};
  const arithmetic::Terms terms_{ssa_};
  const arithmetic::Routines routines_ = arithmetic::find_routines(terms_);
  const ContextFinder contexts_{terms_, routines_};
  std::vector<Site> sites_;
};

}  // namespace

std::vector<Site> find_sites(const rewrite::Program& program, const cubin::LineTable& lines) {
  return SiteFinder(program, lines).run();
}

}  // namespace nanscope::precision
