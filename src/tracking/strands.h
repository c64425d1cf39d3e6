// One launch's events, boiled down to what matters in memory: which values it took in, made and stored.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "findings/within_launch.h"
#include "sass/operand.h"
#include "tracking/values.h"

namespace nanscope::tracking {

// The findings of one kind at one line.
struct Strand {
  enum class Start : uint8_t {
    Birth,
    Load,
    Mask,  // An infinity that is no finding unless a kernel made it.
    Product,
    Literal,
    Argument,
    Inexact,  // Born or loaded: --fast saw only its end.
  };

  Start start = Start::Birth;
  Type type = Type::Nan;
  arithmetic::Format format = arithmetic::Format::F32;
  uint32_t counter = 0;
  uint64_t place = 0;  // Within its kernel.
  arithmetic::AccessSet loads = 0;
  arithmetic::AccessSet stores = 0;
  std::vector<size_t> causes;  // Earlier strands.
  findings::Fate fate = findings::Fate::Discarded;
  std::optional<records::ArgumentRecord> loaded;  // Where its event has the value.
  bool is_from_shared_memory = false;
  bool is_overflow = false;
  bool is_exponential = false;
  bool from_infinity = false;
  bool is_only_compared = false;
  bool is_bounded = false;  // A min or max swallowed it.
};

// A store that saw an exceptional value.
struct Sighting {
  size_t event = 0;
  arithmetic::AccessSet store = 0;
  Type type = Type::Nan;
  arithmetic::Format format = arithmetic::Format::F32;
  std::optional<sass::Operand> address;

  // 0 if the instruction has none.
  uint64_t address_in(const Events& events) const;
};

struct Strands {
  std::vector<Strand> strands;  // The infinities first.
  std::vector<Sighting> sightings;
  // The counters of its births, if it loaded NaNs too. A softmax over NaNs, say, makes one more.
  std::vector<uint32_t> consequences;
};

// A kernel shows the same few patterns of events again and again.
class StrandCache {
 public:
  explicit StrandCache(records::KernelRecord kernel) : kernel_(std::move(kernel)) {}

  // Good until the next call.
  const Strands& read(const arithmetic::Footprint& footprint, const Events& events);

 private:
  findings::Kernel kernel_;
  std::map<std::vector<findings::Signature>, Strands> known_;
  bool ignores_trails_ = false;
};

}  // namespace nanscope::tracking
