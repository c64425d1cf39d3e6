#include "rewrite/assembly.h"

#include <algorithm>
#include <iterator>

#include "rewrite/control_flow.h"
#include "support/error.h"

namespace nanscope::rewrite {
namespace {

// Sections are a multiple of 128 bytes, and the fetch unit reads ahead of the last instruction.
constexpr size_t kLinesPerFetch = 8;

sass::Word with_address(sass::Word word, sass::Sm sm, uint32_t from, uint32_t to) {
  const sass::Instruction instruction = sass::decode(word, sm);
  const auto target = target_position(instruction);
  const size_t position = target.value_or(1);  // MOV Rd, immediate
  sass::Operand operand = instruction.operands[position];
  operand.value = (int64_t{to} - (target ? from + 1 : 0)) * sass::kWordBytes;
  return sass::with_operand(instruction, sm, position, operand);
}

}  // namespace

Assembly::Assembly(const Program& program, size_t section)
    : program_(program),
      section_(program.sections[section]),
      first_block_(program.block_of[section_.first]),
      block_count_(program.block_of[section_.end - 1] + 1 - first_block_),
      labels_(block_count_) {}

Label Assembly::new_label() {
  labels_.emplace_back();
  return {static_cast<uint32_t>(labels_.size() - 1)};
}

Label Assembly::block_label(Index index) const { return {program_.block_of[index] - first_block_}; }

Label Assembly::slot_label(Index index) {
  const Label label = new_label();
  labels_[label.id] = {Stream::Slots, index - section_.first};
  return label;
}

void Assembly::bind(Label label, Stream stream) {
  last_join_[static_cast<size_t>(stream)] = lines(stream).size();
  labels_[label.id] = {stream, static_cast<uint32_t>(lines(stream).size())};
}

Line* Assembly::last_before_join(Stream stream) {
  return lines(stream).size() > last_join_[static_cast<size_t>(stream)] ? &lines(stream).back() : nullptr;
}

void Assembly::refer(Stream stream, Label label) {
  references_.push_back({{stream, static_cast<uint32_t>(lines(stream).size() - 1)}, label});
}

Assembly::Mark Assembly::mark() const {
  return {.line = static_cast<uint32_t>(streams_.back().size()),
          .label = static_cast<uint32_t>(labels_.size()),
          .reference = static_cast<uint32_t>(references_.size())};
}

Assembly::Excerpt Assembly::excerpt_since(Mark mark) const {
  Excerpt excerpt{.lines = {streams_.back().begin() + mark.line, streams_.back().end()},
                  .labels = {labels_.begin() + mark.label, labels_.end()},
                  .references = {references_.begin() + mark.reference, references_.end()}};
  for (Place& place : excerpt.labels) place.line -= place.stream == Stream::Routines ? mark.line : 0;
  for (auto& [from, to] : excerpt.references) {
    if (from.stream != Stream::Routines || to.id < mark.label)
      throw Error("internal error: a routine is not self-contained");
    from.line -= mark.line;
    to.id -= mark.label;
  }
  return excerpt;
}

void Assembly::append(const Excerpt& excerpt) {
  const Mark start = mark();
  std::ranges::copy(excerpt.lines, std::back_inserter(lines(Stream::Routines)));
  last_join_.back() = lines(Stream::Routines).size();
  for (const auto [stream, line] : excerpt.labels)
    labels_.push_back({stream, stream == Stream::Routines ? start.line + line : line});
  for (const auto& [from, to] : excerpt.references)
    references_.push_back({{from.stream, start.line + from.line}, {start.label + to.id}});
}

Listing Assembly::link() const {
  Listing listing;
  std::array<uint32_t, kStreams> starts{};
  for (size_t stream = 0; stream < kStreams; ++stream) {
    starts[stream] = static_cast<uint32_t>(listing.lines.size());
    listing.lines.insert(listing.lines.end(), streams_[stream].begin(), streams_[stream].end());
  }
  listing.first_routine = starts.back();

  const auto line_of = [&](Place place) {
    if (place.line == kUnbound) throw Error("internal error: a label was never placed");
    return starts[static_cast<size_t>(place.stream)] + place.line;
  };
  for (const Reference& reference : references_) {
    const uint32_t from = line_of(reference.from);
    sass::Word& word = listing.lines[from].word;
    word = with_address(word, program_.sm, from, line_of(labels_[reference.to.id]));
  }
  for (BlockId block = 0; block < block_count_; ++block) listing.block_starts.push_back(line_of(labels_[block]));

  const Line padding{sass::with_control(sass::encode(program_.sm, sass::Op::NOP, {}, {}), {.stall = 0, .yield = true})};
  listing.lines.resize((listing.lines.size() / kLinesPerFetch + 2) * kLinesPerFetch, padding);
  return listing;
}

}  // namespace nanscope::rewrite
