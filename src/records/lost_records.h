// How a process that cannot keep records tells its run so. It goes by a local socket, since the disk is what failed.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace nanscope::records {

// For the user: why a write to a record file failed with this errno.
std::string write_failure(std::string_view path, int error);

// Never waits. Nobody hears it on another host, or if the run has no listener.
void announce_lost_records(std::string_view run, std::string_view why);

class LostRecordsListener {
 public:
  // Throws Error.
  explicit LostRecordsListener(std::string run);
  LostRecordsListener(const LostRecordsListener&) = delete;
  LostRecordsListener& operator=(const LostRecordsListener&) = delete;
  ~LostRecordsListener();

  // A message for each process that has been heard from since the last call.
  std::vector<std::string> take() const;

 private:
  std::string run_;
  int socket_;
};

}  // namespace nanscope::records
