#include "cli/completion.h"

#include <fmt/format.h>

#include <map>

namespace nanscope::cli {
namespace {

// The words that a flag's value, or a command's argument, may be. Nothing means a path or free text.
std::string_view choices_for(std::string_view name) {
  static const std::map<std::string_view, std::string_view> choices{
      {"--check", "nan inf div0 subnormal underflow all precision"},
      {"--probe", "exceptions none"},
      {"--format", "text accel-sim"},
      {"--require", "fast-math no-fp64"},
      {"--arch", "sm_75 sm_80 sm_86 sm_89 sm_90 sm_100 sm_120"},
      {"completion", "bash zsh fish"}};
  const auto found = choices.find(name);
  return found == choices.end() ? "" : found->second;
}

std::string valued_flags(const CommandOutline& command) {
  std::string names;
  for (const FlagOutline& flag : command.flags) names += flag.value.empty() ? "" : flag.name + " ";
  return names;
}

// The loop finds the program's name, after which the words are no longer ours.
constexpr std::string_view kBash = R"(_nanscope() {{
  local word=${{COMP_WORDS[COMP_CWORD]}} flags= valued= choices= runs= at
  COMPREPLY=()
  if ((COMP_CWORD == 1)); then
    COMPREPLY=($(compgen -W '{}--help --version' -- "$word"))
    return
  fi
  case ${{COMP_WORDS[1]}} in
{}  esac
  for ((at = 2; at < COMP_CWORD; ++at)); do
    if [[ " $valued" == *" ${{COMP_WORDS[at]}} "* ]]; then
      ((++at))
    elif [[ $runs && ${{COMP_WORDS[at]}} != -* ]]; then
      return
    fi
  done
  if ((at > COMP_CWORD)); then
    case ${{COMP_WORDS[COMP_CWORD - 1]}} in
{}    esac
  elif [[ $word == -* ]]; then
    choices=$flags
  elif [[ $runs && $word != */* ]]; then
    COMPREPLY=($(compgen -c -- "$word"))
  fi
  [[ -z $choices ]] || COMPREPLY=($(compgen -W "$choices" -- "$word"))
}}
complete -o default -F _nanscope nanscope
)";

std::string bash_script(const std::vector<CommandOutline>& commands) {
  std::string names;
  std::string by_command;
  std::map<std::string, std::string_view> choices;
  for (const CommandOutline& command : commands) {
    std::string flags;
    for (const FlagOutline& flag : command.flags) {
      flags += flag.name + " ";
      if (!choices_for(flag.name).empty()) choices[flag.name] = choices_for(flag.name);
    }
    names += command.name + " ";
    by_command += fmt::format("    {}) flags='{}' valued='{}' choices='{}' runs={} ;;\n", command.name, flags,
                              valued_flags(command), choices_for(command.name), command.runs_program ? "1" : "");
  }
  std::string by_flag;
  for (const auto& [flag, words] : choices) by_flag += fmt::format("      {}) choices='{}' ;;\n", flag, words);
  return fmt::format(kBash, names, by_command, by_flag);
}

std::string fish_quoted(std::string_view text) {
  std::string quoted = "'";
  for (const char letter : text)
    quoted += letter == '\'' || letter == '\\' ? std::string{'\\', letter} : std::string{letter};
  return quoted + "'";
}

// Its arguments are a command and, if that runs a program, the flags that take a value.
constexpr std::string_view kFishCondition = R"(function __nanscope_has_the_word
    set -l words (commandline -opc)
    test "$words[2]" = $argv[1]; or return 1
    set -q argv[2]; or return 0
    set -e words[1..2]
    while set -q words[1]
        string match -q -- '-*' $words[1]; or return 1
        contains -- $words[1] $argv[2..-1]; and set -e words[1]
        set -e words[1]
    end
    return 0
end
)";

std::string fish_script(const std::vector<CommandOutline>& commands) {
  std::string script(kFishCondition);
  for (const CommandOutline& command : commands) {
    script += fmt::format("complete -c nanscope -f -n __fish_use_subcommand -a {} -d {}\n", command.name,
                          fish_quoted(command.help));
    const std::string start = fmt::format("complete -c nanscope -n '__nanscope_has_the_word {} {}'", command.name,
                                          command.runs_program ? valued_flags(command) : "");
    if (command.runs_program) script += start + " -a '(__fish_complete_command)'\n";
    if (const auto words = choices_for(command.name); !words.empty())
      script += fmt::format("{} -f -a '{}'\n", start, words);
    for (const FlagOutline& flag : command.flags) {
      const std::string_view words = choices_for(flag.name);
      const std::string value = !words.empty() ? fmt::format(" -x -a '{}'", words) : flag.value.empty() ? "" : " -r";
      script += fmt::format("{} -l {}{} -d {}\n", start, flag.name.substr(2), value, fish_quoted(flag.help));
    }
  }
  return script;
}

// zsh takes bash's script, once its own completion is on.
constexpr std::string_view kZshStart = R"((( $+functions[compdef] )) || { autoload -U compinit && compinit -i; }
autoload -U +X bashcompinit && bashcompinit
)";

}  // namespace

std::string completion_script(std::string_view shell, const std::vector<CommandOutline>& commands) {
  if (shell == "fish") return fish_script(commands);
  return std::string(shell == "zsh" ? kZshStart : "") + bash_script(commands);
}

}  // namespace nanscope::cli
