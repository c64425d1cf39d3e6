// What `nanscope trace` asks of the program's processes, in records::Settings::trace.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace nanscope::trace {

enum class Product : uint8_t { Text, AccelSim, Counts };

// "text", "accel-sim" or "counts".
std::string_view name_of(Product product);

struct Request {
  Product product = Product::Text;
  std::string spool_folder;
};

std::string to_setting(const Request& request);
// Throws Error.
Request request_from(std::string_view setting);

}  // namespace nanscope::trace
