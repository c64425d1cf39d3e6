// What each FSEL chooses between. The compiler also selects doubles with it, one word at a time, and a double's low
// word reads as any F32 at all.
#pragma once

#include <map>
#include <optional>

#include "arithmetic/vocabulary.h"
#include "rewrite/program.h"

namespace nanscope::compat {

class SelectFormats {
 public:
  explicit SelectFormats(const rewrite::Program& program) : program_(program) {}

  // F64 for a double's high word, and nothing for its low word. The first call analyses the program.
  std::optional<arithmetic::Format> at(rewrite::Index select);

 private:
  void analyse();

  const rewrite::Program& program_;
  bool analysed_ = false;
  std::map<rewrite::Index, arithmetic::Format> formats_;
};

}  // namespace nanscope::compat
