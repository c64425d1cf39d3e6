// Puts ways in the record file: each new one once, so the file stays bounded however often a program repeats itself.
#pragma once

#include <cstdint>
#include <set>
#include <unordered_map>
#include <vector>

#include "records/writer.h"
#include "tracking/element_log.h"
#include "tracking/step_log.h"
#include "tracking/values.h"

namespace nanscope::tracking {

class WayWriter {
 public:
  WayWriter(records::Writer& writer, StepLog& steps, ElementLog& elements)
      : writer_(writer), steps_(steps), elements_(elements) {}

  void write(const Root& root, const Verdict& verdict);
  // Such a way counts only while `write_progress` lists the number that this gives.
  uint32_t write_open(const Root& root, const Verdict& verdict);
  // Writes nothing if a report would not notice.
  void write_progress(const records::ProgressRecord& progress);
  // The launches at which the ways that matter start.
  const std::set<uint64_t>& harmful_starts() const { return harmful_starts_; }
  // From now on, ways are written even if they repeat earlier ones.
  void start_over();

 private:
  uint32_t write_once(const Root& root, const Verdict& verdict, bool is_open);
  void write_events(const Hop& hop);

  records::Writer& writer_;
  StepLog& steps_;
  ElementLog& elements_;
  std::unordered_map<uint64_t, uint32_t> numbers_;  // Of the ways that were written, by their keys.
  std::unordered_map<uint64_t, std::vector<uint32_t>> ways_of_start_;
  std::set<uint64_t> written_launches_;
  std::set<uint64_t> harmful_starts_;
  uint32_t last_number_ = 0;
  std::optional<records::ProgressRecord> progress_;
};

}  // namespace nanscope::tracking
