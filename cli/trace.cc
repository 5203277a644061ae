#include <fmt/format.h>
#include <sys/wait.h>

#include <csignal>
#include <cstring>
#include <iostream>

#include "cli/command.h"
#include "cli/output.h"
#include "compiler/source/diagnostic.h"
#include "compiler/source/text.h"
#include "runtime/trace/reports.h"

namespace trampc::cli {
namespace {

uint64_t BufferSize(const Arguments& arguments) {
  constexpr uint64_t kUsualMiB = 256;
  constexpr uint64_t kMostMiB = 1 << 20;
  const uint64_t size =
      arguments.Has("--buffer") ? ParseUnsigned(arguments.One("--buffer")).value_or(0) : kUsualMiB;
  if (size == 0 || size > kMostMiB)
    throw UsageError(fmt::format("--buffer takes a number of MiB, from 1 to {}", kMostMiB));
  return size << 20;
}

// An Output ignores these two signals, and the program would inherit that.
void RequireWritableReport(const std::string& path) {
  const auto on_closed_pipe = std::signal(SIGPIPE, SIG_IGN);
  const auto on_large_file = std::signal(SIGXFSZ, SIG_IGN);
  Output(path).RequireWritable();
  std::signal(SIGPIPE, on_closed_pipe);
  std::signal(SIGXFSZ, on_large_file);
}

void WriteReport(const Arguments& arguments, const tracelog::Reader& log) {
  using namespace tracelog;  // NOLINT
  const std::string format = arguments.One("--format");
  const auto report = arguments.Has("--summary")
                          ? (format == "json" ? WriteSummaryAsJson : WriteSummary)
                      : format == "json"     ? WriteCallsAsJson
                      : format == "perfetto" ? WriteTraceEvents
                                             : WriteTree;
  Output output(arguments.One("--output"));
  report(log, [&](std::string_view text) { output.Write(text); });
  output.Commit();
}

// Returns whether every pattern has matched.
bool TellWhatIsMissing(const tracelog::Reader& log) {
  const tracelog::Header& header = log.header();
  if (header.dropped > 0) {
    std::cerr << fmt::format(
        "trampc: warning: {} calls were dropped, as the buffer was full; give --buffer more, or "
        "trace fewer functions\n",
        header.dropped);
  }
  if (header.misses > 0) {
    std::cerr << fmt::format(
        "trampc: warning: {} calls were missed, as by a signal handler that interrupts the "
        "tracer\n",
        header.misses);
  }
  const auto has_calls = [](const tracelog::Thread* it) {
    return it->first_call || it->first_totals;
  };
  bool has_all = true;
  log.ForEach(header.first_pattern, &tracelog::Pattern::next,
              [&](auto /*ref*/, const tracelog::Pattern& pattern) {
                if (pattern.matches > 0) return;
                has_all = false;
                std::cerr << "trampc: error: " << PlainText(log.TextOf(pattern.complaint)) << '\n';
              });
  if (has_all && std::ranges::none_of(log.threads(), has_calls))
    std::cerr << "trampc: none of the functions was called\n";
  return has_all;
}

int Trace(const Arguments& arguments) {
  if (arguments.rest.empty())
    throw UsageError("trace needs a program: trampc trace PATTERN... -- PROGRAM [ARG...]");
  if (arguments.Has("--summary") && arguments.One("--format") == "perfetto")
    throw UsageError("--format perfetto shows each call, so it cannot go with --summary");
  if (std::ranges::count(arguments.All("PATTERN"), "") != 0) throw UsageError("a pattern is empty");
  RequireWritableReport(arguments.One("--output"));
  tracelog::Recording recording(arguments.All("PATTERN"), arguments.Has("--summary"),
                                BufferSize(arguments));
  const int ending = recording.Run({.command = arguments.rest,
                                    .prototypes = arguments.All("--signature"),
                                    .follows = arguments.Has("--follow")});
  const int status = WIFSIGNALED(ending) ? 128 + WTERMSIG(ending) : WEXITSTATUS(ending);
  const tracelog::Reader log(recording);
  // It has been said why the tracer did not start.
  if (log.threads().empty()) return status != kSuccess ? status : kWrongUsage;
  WriteReport(arguments, log);
  const bool has_all = TellWhatIsMissing(log);
  if (recording.is_cut_short)
    std::cerr
        << "trampc: warning: a traced process is still running; its later calls are not shown\n";
  if (WIFSIGNALED(ending))
    std::cerr << "trampc: a signal ended the program: " << strsignal(WTERMSIG(ending)) << '\n';
  return status == kSuccess && !has_all ? kFinding : status;
}

}  // namespace

Command TraceCommand() {
  using enum Option::Arity;
  return {
      "trace",
      "Run the program that follows `--`, and print its calls of some functions",
      "trampc trace --summary 'libc.so*:*' -- ls",
      {{"PATTERN", "A function's name or a glob, after `FILE:` if it is in one file only",
        "PATTERN", kMany, true},
       {"--summary", "Print each function's calls, times and latencies, and no tree", "", kFlag},
       {"--follow", "Go on across exec, and in every program that it starts", "", kFlag},
       {"--prototype,--signature", "The signature of a function that has no DWARF", "C", kRepeated},
       {"--buffer", "The most memory for the record; the default is 256", "MIB"},
       FormatOption({"text", "json", "perfetto"}),
       OutputOption()},
      Trace,
      true};
}

}  // namespace trampc::cli
