#include "inject/dump_cubins.h"

#include <algorithm>
#include <cstdio>
#include <filesystem>

#include <fmt/format.h>

#include "runtime/session.h"

namespace nanscope::inject {
namespace {

class DumpCubins final : public runtime::Extension {
 public:
  explicit DumpCubins(runtime::Session& session)
      : folder_(session.settings.dump_cubins), collector_(session.collector) {}

  // The file is named after the module's first kernel to be launched. The hash tells apart modules that share one.
  void first_launch_in_module(const runtime::Kernel& kernel) override {
    constexpr size_t kLongestName = 160;
    const std::span<const std::byte> image = kernel.module->image.value().bytes();
    const size_t hash = std::hash<std::string_view>{}({reinterpret_cast<const char*>(image.data()), image.size()});
    std::string name = fmt::format("{}.{:016x}.cubin", kernel.name.substr(0, kLongestName), hash);
    std::ranges::replace(name, '/', '_');
    std::error_code ignored;
    std::filesystem::create_directories(folder_, ignored);
    std::FILE* file = std::fopen((folder_ + "/" + name).c_str(), "wbe");
    const bool written = file != nullptr && std::fwrite(image.data(), 1, image.size(), file) == image.size();
    if (file == nullptr || std::fclose(file) != 0 || !written) {
      collector_.report(records::Problem::Notice, "cannot write cubins to " + folder_);
    }
  }

 private:
  const std::string folder_;
  runtime::Collector& collector_;
};

}  // namespace

std::unique_ptr<runtime::Extension> make_dump_cubins(runtime::Session& session) {
  return session.settings.dump_cubins.empty() ? nullptr : std::make_unique<DumpCubins>(session);
}

}  // namespace nanscope::inject
