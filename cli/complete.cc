// What the completion scripts of tools/install ask for.
#include <algorithm>

#include "cli/commands.h"
#include "cli/output.h"
#include "compiler/machine/checks.h"
#include "compiler/source/text.h"
#include "specs/bundled.h"

namespace trampc::cli {
namespace {

using Words = std::vector<std::string>;

// The option that still waits for its value after these words, if any.
const Option* FindOpenOption(const Command& command, const Words& before) {
  // bash makes three words of --format=text.
  const std::string& last = before.back() == "=" ? before[before.size() - 2] : before.back();
  for (const Option& option : command.options) {
    if (!option.is_positional() && option.arity != Option::Arity::kFlag &&
        std::ranges::count(Split(option.name, ','), last) > 0)
      return &option;
  }
  return nullptr;
}

Words Candidates(const Words& before, const std::string& typed) {
  const std::vector<Command> commands = Commands();
  Words words;
  if (before.empty()) {
    if (typed.starts_with('-')) return {"--help", "--version"};
    for (const Command& command : commands) words.push_back(command.name);
    return words;
  }
  const auto command = std::ranges::find(commands, before[0], &Command::name);
  if (command == commands.end() || std::ranges::count(before, "--") > 0) return {};
  if (const Option* open = FindOpenOption(*command, before)) return open->choices;
  for (const Option& option : command->options) {
    if (typed.starts_with('-')) {
      if (!option.is_positional()) words.push_back(option.key());
    } else if (option.name == "SPEC") {
      return BundledSpecNames();
    } else if (option.name == "CHECK") {
      return {kCheckNames.begin(), kCheckNames.end()};
    }
  }
  if (typed.starts_with('-')) words.emplace_back("--help");
  return words;
}

int Complete(const Arguments& arguments) {
  Words before = arguments.rest.empty() ? Words{""} : arguments.rest;
  const std::string typed = before.back();
  before.pop_back();
  Output output;
  for (const std::string& word : Candidates(before, typed)) {
    if (word.starts_with(typed)) output.Write(word + "\n");
  }
  output.Commit();
  return kSuccess;
}

}  // namespace

Command CompleteCommand() {
  return {.name = "complete",
          .summary = "List the ways to finish the last word after `--`, for a shell",
          .example = "trampc complete -- emit linux-7.0 --format h",
          .run = Complete,
          .takes_rest = true};
}

}  // namespace trampc::cli
