// Keeps the case of each root, from its first store until no memory holds it, and writes the verdict.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <set>
#include <span>
#include <unordered_set>
#include <vector>

#include "tracking/way_writer.h"

namespace nanscope::tracking {

// Every Value must go before it does.
class Verdicts {
 public:
  explicit Verdicts(WayWriter& ways) : ways_(ways) {}

  std::shared_ptr<Root> begin(Root root);
  bool has_roots() const { return !roots_.empty(); }
  // The launches at which those roots started that have no verdict yet.
  std::set<uint64_t> undecided_starts() const;
  // Gives the roots that have ended their verdicts.
  void close_ended();

  void see(const Value& value);
  static void excuse(const Value& value, Outcome reason, const Stamp& at = {});
  // A verdict that waits for the root's end, since a test or a loss scaler may yet excuse it.
  static void charge(const Value& value, Outcome outcome, const Stamp& at);
  void condemn(const Value& value, Outcome outcome, const Stamp& at = {});
  void condemn(Root& root, const Verdict& verdict);
  // Of several values that could be the one that was found, those that are to blame. One whose like has proved harmless
  // before gives way to one that is new.
  std::vector<Value> likeliest(std::vector<Value> values) const;

  // Makes these, and the charges so far, the verdicts that hold unless the program goes on. Gives their numbers.
  std::vector<uint32_t> set_open(std::span<const std::pair<Value, Outcome>> unread, bool keeps_charges_of_overflows);
  // Tells of the roots that are harmless so far, and where the others were last seen.
  void write_the_rest();
  // The open verdicts become final, and later ones are written even if they repeat earlier ones.
  void start_over();

 private:
  static bool stands(const Root& root);
  void write_excuse(const Root& root);

  WayWriter& ways_;
  uint64_t last_number_ = 0;
  std::vector<std::unique_ptr<Root>> ended_;
  std::map<uint64_t, Root*> roots_;  // By number.
  std::unordered_set<uint64_t> harmless_keys_;
  std::map<uint64_t, Root> last_seen_;              // A copy of one condemned root for each key.
  std::vector<std::pair<uint64_t, Verdict>> open_;  // With the root's number.
};

}  // namespace nanscope::tracking
