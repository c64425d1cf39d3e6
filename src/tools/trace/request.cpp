#include "tools/trace/request.h"

#include <array>

#include "support/error.h"

namespace nanscope::trace {

std::string_view name_of(Product product) {
  static constexpr std::array<std::string_view, 3> kNames{"text", "accel-sim", "counts"};
  return kNames.at(static_cast<size_t>(product));
}

std::string to_setting(const Request& request) {
  return fmt::format("{}:{}", name_of(request.product), request.spool_folder);
}

Request request_from(std::string_view setting) {
  for (const Product product : {Product::Text, Product::AccelSim, Product::Counts}) {
    const std::string prefix = to_setting({.product = product});
    if (setting.starts_with(prefix)) return {product, std::string(setting.substr(prefix.size()))};
  }
  throw Error("NANSCOPE_TRACE is '{}', but only `nanscope trace` may set it", setting);
}

}  // namespace nanscope::trace
