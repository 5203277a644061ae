// A command as plain data, so that only command.cc pays for compiling the option parser.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

namespace trampc::cli {

inline constexpr const char* kVersion = "0.1.0";
inline constexpr const char* kSummary =
    "Check a trampoline's frame and emit its x86-64 code, from one spec";

inline constexpr int kSuccess = 0;
inline constexpr int kFinding = 1;
inline constexpr int kWrongUsage = 2;

struct Option {
  enum class Arity : uint8_t { kFlag, kOne, kRepeated, kMany };  // kRepeated: one value each time.

  std::string name;  // "--format" or "-o,--output"; a name with no dash is positional.
  std::string help;
  std::string value_name;
  Arity arity = Arity::kOne;
  bool required = false;
  std::vector<std::string> choices;  // The first is the default.

  std::string key() const { return name.substr(name.rfind(',') + 1); }
  bool is_positional() const { return !name.starts_with('-'); }
};

// What was given, by the last part of each option's name, such as "--output".
struct Arguments {
  std::map<std::string, std::vector<std::string>> values;
  std::vector<std::string> rest;  // See Command::takes_rest.
  // What the files that were given have turned out to include. Copies share it.
  std::shared_ptr<std::vector<std::string>> included_files =
      std::make_shared<std::vector<std::string>>();

  bool Has(const std::string& name) const { return !All(name).empty(); }
  const std::vector<std::string>& All(const std::string& name) const { return values.at(name); }
  std::string One(const std::string& name) const { return Has(name) ? All(name).back() : ""; }
};

struct Command {
  std::string name;
  std::string summary;
  std::string example;
  std::vector<Option> options;
  int (*run)(const Arguments&) = nullptr;
  bool takes_rest = false;  // All that follows `--` is passed on exactly as it is.
};

Option SpecOption();
Option OutputOption();
Option FormatOption(std::vector<std::string> formats);

// Runs the command that the arguments name, reports what it throws, and returns the exit status.
int RunCommandLine(const std::vector<Command>& commands, int argc, char** argv);

}  // namespace trampc::cli
