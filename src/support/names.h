// Functions' names, and the patterns that select them.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace nanscope {

// The name itself if it is not a mangled C++ name.
std::string demangle(const std::string& name);

// A demangled function's qualified name, without return type, template arguments or parameters. It is a substring.
std::string bare_name(std::string_view demangled);

// With "..." in place of what does not fit.
std::string cut(const std::string& text, size_t longest);

// A name short enough for one line. Long template arguments are cut, since they often say what a kernel does.
std::string short_name(std::string_view demangled);

// Whether the pattern matches the whole text. `*` stands for any characters and `?` for any one.
bool matches(std::string_view pattern, std::string_view text);

// Whether the pattern matches anywhere in a demangled name, whole or as reports shorten it. In a signature that was
// pasted from one, the star of a pointer type is no wildcard.
bool names_kernel(std::string_view pattern, std::string_view demangled);
// The same for a mangled name, which a pattern that starts with _Z may also match as it is.
bool names_symbol(std::string_view pattern, const std::string& mangled);

// Splits at commas, but not at those in a name's template arguments or parameters.
std::vector<std::string> split_patterns(std::string_view list);

}  // namespace nanscope
