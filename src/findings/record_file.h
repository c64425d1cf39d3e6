// One process's record file as it is read, and what its end says about the findings that it may lack.
#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "findings/finding.h"
#include "findings/history.h"
#include "settings/settings.h"

namespace nanscope::findings {

struct RecordFile {
  explicit RecordFile(const std::string& file_path) : history(file_path) {}

  const std::string& path() const { return history.reader().path(); }
  // It has no ExitRecord, but its process had nothing more to tell when the status was read.
  bool is_settled() const;
  // Whether a process of this host is still writing it.
  bool is_open() const;
  records::CoverageRecord coverage() const;

  History history;
  std::optional<Settings> settings;  // Once its first record has been read.
  records::Status status;
  std::optional<uint32_t> rank;
  std::set<std::string> used_patterns;
  bool is_foreign = false;
  bool end_is_forgotten = false;
  std::string failure;
};

// Adds a gap for each file that stops short of its process's end, and a notice for those that lost nothing by it.
// `is_live` says that the program goes on, so its idle processes have nothing to be missed yet.
void account_for_endings(const std::vector<const RecordFile*>& files, bool is_live, Report& report);

}  // namespace nanscope::findings
