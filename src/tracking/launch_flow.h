// Takes the values in memory through one launch.
//
// An event confirms that the kernel met a value, and says where it went. Without one, a NaN can only have been moved
// by code with no arithmetic, and an infinity also by arithmetic: the kernel's footprint says from where to where.
#pragma once

#include <array>
#include <memory>
#include <optional>
#include <vector>

#include "tracking/launch_pointers.h"
#include "tracking/strands.h"
#include "tracking/training.h"

namespace nanscope::tracking {

class LaunchFlow {
 public:
  // `judges_comparisons` makes a warning of a NaN from nowhere that is only compared.
  LaunchFlow(MemoryMap& memory, Verdicts& verdicts, Training& training, bool judges_comparisons)
      : memory_(memory), verdicts_(verdicts), training_(training), judges_comparisons_(judges_comparisons) {}

  // Both are null if the launch had no events.
  void run(const Launched& launch, std::shared_ptr<const Events> events, const Strands* strands);

  // The last NaN and the last infinity whose places are unknown or only guessed.
  const std::array<std::optional<Value>, 2>& strays() const { return strays_; }

 private:
  struct Taken {
    Value value;
    Basis basis = Basis::Address;
    const Pointed* from = nullptr;
    size_t load = 0;
  };
  using Takings = boost::container::small_vector<Taken, 2>;
  struct Placement {
    Buffer* buffer = nullptr;
    Held held;
  };
  struct Latest {
    std::weak_ptr<Root> root;
    Way way;
  };

  // launch_intake.cpp: where a strand's value came from.
  Takings held_in(arithmetic::AccessSet loads, Type type, Doubt worst) const;
  bool is_blind_load(size_t load) const;
  std::vector<Held*> within_blind_reach(Type type) const;
  Takings by_order(arithmetic::AccessSet loads, Type type) const;
  // The buffer whose suspect is the likeliest to have supplied the strand's NaN.
  const Buffer* suspected(const Strand& strand) const;
  Takings explain(const Strand& strand) const;
  bool may_read_back(const Strand& strand) const;
  Takings read_back(const Strand& strand) const;
  // Under --poison, whether its bits are the fill's. Empty where the event does not show them.
  std::optional<bool> is_poison(const Strand& strand) const;
  bool blame_poison(const Strand& strand, Root& root) const;
  Taken begin(const Strand& strand);
  Takings take_in(const Strand& strand, const std::vector<Takings>& earlier);
  Hop hop_at(const Strand& strand, Hop::What what, Basis basis) const;
  Stamp stamp_of_store(size_t store) const;

  // launch_flow.cpp: where values went.
  void follow(const Strands& strands);
  void follow(const Strand& strand, const Takings& takings, const Strands& strands);
  void store(const Taken& taken, size_t number, const Strands& strands);
  // Of `held`'s value, only the format is given.
  void place_seen(const Taken& taken, Buffer& buffer, Held held);
  void note_stray(const Value& value);
  void lose_track_of(const Value& value);
  void swallow(const Strand& strand, const Takings& takings);
  void carry(size_t load, const Pointed& from, const Held& held);
  void read(size_t load, Held& held);
  void read_blindly(size_t load);
  void pass_answers();
  void overwrite();
  void keep_first_of_run(const Buffer& buffer, const Value& old);
  void name_writers();

  MemoryMap& memory_;
  Verdicts& verdicts_;
  Training& training_;
  bool judges_comparisons_;
  std::array<std::optional<Value>, 2> strays_;
  std::array<Latest, 2> latest_;  // The last NaN and the last infinity that were seen to be stored.

  // Of the launch at hand.
  const Launched* launch_ = nullptr;
  std::shared_ptr<const Events> events_;
  LaunchPointers pointers_;
  arithmetic::AccessSet loads_of_nans_ = 0;  // Those through which it was seen to take one in.
  std::vector<Placement> placements_;
  std::vector<const Root*> stored_roots_;
};

}  // namespace nanscope::tracking
