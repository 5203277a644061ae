#include "cli/command.h"

#include <CLI/CLI.hpp>
#include <iostream>

#include "compiler/report/diagnostic_text.h"
#include "compiler/source/text.h"

namespace trampc::cli {
namespace {

void Declare(CLI::App& app, const Option& option, Arguments& arguments) {
  std::vector<std::string>& values = arguments.values[std::string(Split(option.name, ',').back())];
  if (option.arity == Option::Arity::kFlag) {
    app.add_flag_callback(
        option.name, [&values] { values = {"true"}; }, option.help);
    return;
  }
  CLI::Option* declared =
      option.arity == Option::Arity::kOne
          ? app.add_option_function<std::string>(
                option.name, [&values](const std::string& value) { values = {value}; }, option.help)
          : app.add_option(option.name, values, option.help);
  declared->required(option.required)->type_name(option.value_name);
  if (option.arity == Option::Arity::kRepeated) declared->allow_extra_args(false);
  if (!option.choices.empty()) {
    declared->check(CLI::IsMember(option.choices));
    values = {option.choices.front()};
  }
}

int Dispatch(const std::vector<Command>& commands, int argc, char** argv) {
  CLI::App app(kSummary, "trampc");
  app.set_version_flag("--version", std::string("trampc ") + kVersion);
  app.footer("`trampc COMMAND --help` gives the options of a command, and an example.");
  app.require_subcommand(0, 1);
  std::vector<Arguments> arguments(commands.size());
  for (size_t i = 0; i < commands.size(); ++i) {
    CLI::App* command = app.add_subcommand(commands[i].name, commands[i].summary);
    command->footer("Example:\n  " + commands[i].example);
    for (const Option& option : commands[i].options) Declare(*command, option, arguments[i]);
  }
  // CLI11 would read an argument such as [a,b] as a list.
  const int dashes = std::find(argv, argv + argc, std::string_view("--")) - argv;
  for (size_t i = 0; i < commands.size(); ++i) {
    if (!commands[i].takes_rest || dashes >= argc || commands[i].name != argv[1]) continue;
    arguments[i].rest.assign(argv + dashes + 1, argv + argc);
    argc = dashes;
  }
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? kSuccess : kWrongUsage;
  }
  for (size_t i = 0; i < commands.size(); ++i) {
    if (app.got_subcommand(commands[i].name)) return commands[i].run(arguments[i]);
  }
  std::cerr << app.help();
  return kWrongUsage;
}

}  // namespace

Option SpecOption() {
  return {.name = "SPEC", .help = "A .tramp file, or a name from `trampc specs`", .required = true};
}

Option OutputOption() {
  return {"-o,--output", "Write the result here, whole or not at all", "FILE"};
}

Option FormatOption(std::vector<std::string> formats) {
  Option option{.name = "--format", .help = "The default is " + formats.front()};
  option.choices = std::move(formats);
  return option;
}

int RunCommandLine(const std::vector<Command>& commands, int argc, char** argv) {
  try {
    return Dispatch(commands, argc, argv);
  } catch (const InputError& error) {
    std::cerr << FormatDiagnostic(error.diagnostic());
    return kFinding;
  } catch (const std::exception& error) {
    std::cerr << "trampc: " << error.what() << '\n';
    return kWrongUsage;
  }
}

}  // namespace trampc::cli
