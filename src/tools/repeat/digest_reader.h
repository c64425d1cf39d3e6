// Reads one process's digests from its record file, a batch at a time.
#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "records/reader.h"
#include "tools/repeat/records.h"

namespace nanscope::repeat {

struct Operation {
  std::shared_ptr<const PlaceRecord> place;
  Digest digest;
};

// Throws Error for a file that is damaged.
class DigestReader {
 public:
  explicit DigestReader(std::string path);

  const records::ProcessRecord& process() const { return process_; }
  // Whether the process ran with --digest, and launched or copied anything.
  bool has_digests() { return has_next(); }
  bool was_asked_to_digest() const { return was_asked_; }
  std::optional<Operation> next();
  // Once `next` has given nothing.
  bool has_exited() const { return has_exited_; }

 private:
  bool has_next();

  records::Reader reader_;
  records::ProcessRecord process_;
  std::vector<std::shared_ptr<const PlaceRecord>> places_;
  std::deque<Digest> batch_;
  bool was_asked_ = false;
  bool has_exited_ = false;
};

// Those in the folder that have digests: by rank, and then in the order in which they started. Throws Error if none ran
// with --digest, or if the folder holds several runs.
std::vector<DigestReader> open_run(const std::string& folder);

}  // namespace nanscope::repeat
