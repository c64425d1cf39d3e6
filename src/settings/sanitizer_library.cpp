#include "settings/sanitizer_library.h"

#include <array>
#include <cstdlib>
#include <optional>
#include <string_view>

#include "support/error.h"

namespace nanscope {
namespace {

namespace fs = std::filesystem;

struct SanitizerRelease {
  std::string_view cuda;
  int oldest_version;
  int oldest_driver;  // The same, as nvidia-smi shows it.
  std::string_view wheel;
};

constexpr SanitizerRelease kSanitizer12{"12", 12040, 550, "nvidia-cuda-sanitizer-api-cu12"};
constexpr SanitizerRelease kSanitizer13{"13", 13000, 580, "nvidia-cuda-sanitizer-api"};

struct SanitizerPlace {
  const SanitizerRelease* release;
  std::string_view folder;
};

// From lib/nanscope. A CMake install has its own copies. A wheel has none, and lies in site-packages/nanscope/_native.
constexpr std::array<SanitizerPlace, 5> kSanitizerPlaces{{
    {&kSanitizer12, "cu12"},
    {&kSanitizer12, "../../../../nvidia/cuda_sanitizer_api/lib"},
    {&kSanitizer13, "cu13"},
    {&kSanitizer13, "../../../../nvidia/cu13/lib"},
    {&kSanitizer13, "../../../../nvidia/cu13/compute-sanitizer"},  // From 13.4.
}};

std::optional<fs::path> installed_library(const SanitizerRelease& release, const fs::path& folder) {
  for (const SanitizerPlace& place : kSanitizerPlaces) {
    const fs::path library = folder / place.folder / "libsanitizer-public.so";
    std::error_code ignored;
    if (place.release == &release && fs::exists(library, ignored)) return fs::canonical(library);
  }
  return std::nullopt;
}

Error missing_library(const SanitizerRelease& release, const fs::path& folder) {
  const fs::path prefix = folder.parent_path().parent_path();
  if (prefix.filename() != "_native") {
    return Error("NVIDIA's Sanitizer library for CUDA {0} is missing from '{1}/cu{0}'", release.cuda, folder.string());
  }
  return Error("NVIDIA's Sanitizer library is missing: install {} beside nanscope, in '{}'", release.wheel,
               prefix.parent_path().parent_path().string());
}

const SanitizerRelease* forced_release() {
  const char* value = std::getenv("NANSCOPE_SANITIZER");
  if (value == nullptr || *value == '\0') return nullptr;
  for (const SanitizerRelease* release : {&kSanitizer12, &kSanitizer13}) {
    if (release->cuda == value) return release;
  }
  throw Error("NANSCOPE_SANITIZER: expected 12 or 13, but got '{}'", value);
}

}  // namespace

fs::path sanitizer_library(const fs::path& folder, int driver_version) {
  const SanitizerRelease* const forced = forced_release();
  const SanitizerRelease& newest = driver_version >= kSanitizer13.oldest_version ? kSanitizer13 : kSanitizer12;
  const SanitizerRelease& release = forced != nullptr ? *forced : newest;
  // The library itself subscribes to any driver, and then delivers nothing.
  if (driver_version < release.oldest_version) {
    throw Error("the NVIDIA driver is too old: it is for CUDA {}.{}, and {} needs driver {} or later",
                driver_version / 1000, driver_version % 1000 / 10,
                &release == &kSanitizer13 ? "NANSCOPE_SANITIZER=13" : "nanscope", release.oldest_driver);
  }
  if (const std::optional<fs::path> library = installed_library(release, folder)) return *library;
  throw missing_library(release, folder);
}

void require_a_sanitizer_library(const fs::path& folder) {
  if (const SanitizerRelease* forced = forced_release()) {
    if (!installed_library(*forced, folder)) throw missing_library(*forced, folder);
  } else if (!installed_library(kSanitizer13, folder) && !installed_library(kSanitizer12, folder)) {
    throw missing_library(kSanitizer13, folder);
  }
}

}  // namespace nanscope
