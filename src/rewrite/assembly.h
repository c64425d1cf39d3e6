// The new code of one section, with labels for what is not yet placed.
//
// The section keeps its old slots, and each that control can reach becomes a branch to its new place. So jump tables,
// function pointers and return addresses, which no relocation marks, stay valid untouched. The streams follow, hottest
// first, so that code which healthy programs never run stays out of the instruction cache.
#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <vector>

#include "rewrite/program.h"

namespace nanscope::rewrite {

enum class Stream : uint8_t { Slots, Hot, Cold, Stubs, Routines };

struct Label {
  uint32_t id = 0;
};

inline constexpr Index kInserted = std::numeric_limits<Index>::max();

struct Line {
  sass::Word word;
  Index origin = kInserted;      // The original instruction that this is a copy of.
  cubin::FunctionId callee = 0;  // If so, that is a call through a pointer, and this copy calls the function directly.
};

// A finished section.
struct Listing {
  std::vector<Line> lines;
  std::vector<uint32_t> block_starts;  // The line at which each of the section's blocks now starts.
  uint32_t first_routine = 0;          // Shared routines fill the rest.
};

class Assembly {
  static constexpr size_t kStreams = static_cast<size_t>(Stream::Routines) + 1;
  static constexpr uint32_t kUnbound = std::numeric_limits<uint32_t>::max();

  struct Place {
    Stream stream = Stream::Hot;
    uint32_t line = kUnbound;
  };
  struct Reference {
    Place from;
    Label to;
  };

 public:
  // How far the routines, the labels and the references have come.
  struct Mark {
    uint32_t line = 0;
    uint32_t label = 0;
    uint32_t reference = 0;
  };
  // Routines that another section can take over. Lines and labels count from the first of its own.
  struct Excerpt {
    std::vector<Line> lines;
    std::vector<Place> labels;
    std::vector<Reference> references;
  };

  Assembly(const Program& program, size_t section);

  Label new_label();
  // The new place of the block that starts at this instruction.
  Label block_label(Index index) const;
  // The instruction's old slot.
  Label slot_label(Index index);
  Label section_start() { return slot_label(section_.first); }
  void bind(Label label, Stream stream);

  void append(Stream stream, Line line) { lines(stream).push_back(line); }
  // The last line, unless there is none or other code joins after it.
  Line* last_before_join(Stream stream);
  // The last line's target, or else its immediate, becomes the label's address.
  void refer(Stream stream, Label label);

  Mark mark() const;
  // All that was written since must be routines, which refer only to labels made since.
  Excerpt excerpt_since(Mark mark) const;
  void append(const Excerpt& excerpt);

  Listing link() const;

 private:
  std::vector<Line>& lines(Stream stream) { return streams_[static_cast<size_t>(stream)]; }

  const Program& program_;
  const Section& section_;
  BlockId first_block_;
  BlockId block_count_;
  std::array<std::vector<Line>, kStreams> streams_;
  std::array<size_t, kStreams> last_join_{};
  std::vector<Place> labels_;
  std::vector<Reference> references_;
};

}  // namespace nanscope::rewrite
