// Mutates the text of linux-7.3.6, runs each mutant's code, and demands that the checker rejected
// every one that misbehaves. TRAMPC_MUTANTS sets how many are tried.
#include <doctest/doctest.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cstdlib>
#include <random>
#include <regex>
#include <set>

#include "compiler/source/text.h"
#include "tests/check/spec_text.h"
#include "tests/check/trial.h"
#include "tests/support/short_run.h"

namespace trampc::testing {
namespace {

using Lines = std::vector<std::string>;

const std::vector<Lines> kInterchangeable = {
    {"rax", "rbx", "rdi", "rsi", "rdx", "rcx", "r10", "r12", "rbp", "rsp"},
    {"ret", "func_meta", "ip", "saved_rbx", "tail_word", "args", "run_ctx", "outgoing", "incoming"},
    {"p.prog", "p.insns", "p.bpf_cookie"},
    {"p.enter", "p.exit", "p.bpf_func"},
    {"tramp_enter", "tramp_exit"},
    {"w.index", "w.stack"},
    {"true", "false"},
    {"je", "jne"},
    {"0", "1", "8", "16"},
    {"mov", "lea"},
    {"call_orig", "skip_frame", "ip_arg", "tail_call_ctx", "restore_regs", "ret_fentry_ret"},
};

class Mutator {
 public:
  explicit Mutator(unsigned seed) : random_(seed) {
    for (size_t file = 0; file < sources_.size(); ++file) {
      const std::string& path = sources_[file].path;
      Lines& lines = lines_.emplace_back();
      for (const std::string_view line : Split(sources_[file].text, '\n')) lines.emplace_back(line);
      if (!path.ends_with("/linux-7.0.tramp") && !path.ends_with("/linux-7.3.6.tramp") &&
          !path.ends_with("/sysv.tramp"))
        continue;
      // Contracts are what the code is judged by, so only frames and blocks change.
      bool is_mutable = false;
      for (size_t i = 0; i < lines.size(); ++i) {
        const std::string& line = lines[i];
        const bool is_inside = line.starts_with(' ') || line.ends_with(':');
        if (!is_inside && !line.empty())
          is_mutable = std::regex_search(line, std::regex("^(replace |amend )?(block|frame)"));
        if (is_mutable && !line.empty() && (is_inside || line.ends_with(" }")))
          targets_.emplace_back(file, i);
      }
    }
  }

  // Returns the sources with one change, and says what it was.
  std::vector<SourceFile> Next(std::string& description) {
    for (;;) {
      const auto [file, at] = targets_[Pick(targets_.size())];
      Lines lines = lines_[file];
      Change(lines, at);
      description = fmt::format("{}:{}: `{}` became `{}`", sources_[file].path, at + 1,
                                Trim(lines_[file][at]), Trim(lines[at]));
      if (lines == lines_[file] || !seen_.insert(description).second) continue;
      std::vector<SourceFile> mutant = sources_;
      mutant[file].text = fmt::to_string(fmt::join(lines, "\n"));
      return mutant;
    }
  }

 private:
  size_t Pick(size_t count) { return std::uniform_int_distribution<size_t>(0, count - 1)(random_); }

  void Change(Lines& lines, size_t at) {
    std::string& line = lines[at];
    const bool is_whole =
        line.starts_with(' ') && std::ranges::count(line, '{') == std::ranges::count(line, '}');
    const Lines& words = kInterchangeable[Pick(kInterchangeable.size())];
    // How far into the function its body starts is not for the checker to know.
    const bool has_body_offset = line.find("func_addr +") != std::string::npos;
    const std::array<std::pair<const char*, const char*>, 3> resizes = {
        {{R"(u64\[(.*)\])", "u64[$1 + 1]"},
         {R"(u64\[(.*)\])", "u64[$1 / 2]"},
         {"u64( |$)", "u64[2] "}}};
    const auto& [size, resized] = resizes[Pick(resizes.size())];
    const auto replace = [&](const std::string& pattern, const std::string& by) {
      line = std::regex_replace(line, std::regex(pattern), by,
                                std::regex_constants::format_first_only);
    };
    switch (Pick(8)) {
      case 0:
        if (is_whole) line.clear();
        break;
      case 1:
        if (is_whole) std::swap(line, lines[at + 1]);
        break;
      case 2: replace(size, resized); break;
      default:
        if (!has_body_offset)
          replace(fmt::format(R"(\b({})\b)", fmt::join(words, "|")), words[Pick(words.size())]);
    }
  }

  std::mt19937 random_;
  std::vector<SourceFile> sources_ = BundledSources();
  std::vector<Lines> lines_;
  std::vector<std::pair<size_t, size_t>> targets_;
  std::set<std::string> seen_;
};

TEST_CASE("the spec itself behaves") {
  CHECK(FindMisbehaviour(FindBundledSpec("linux-7.3.6").value()) == std::string());
}

TEST_CASE("every mutant that misbehaves is rejected") {
  const char* wanted = std::getenv("TRAMPC_MUTANTS");
  const int mutants = wanted != nullptr ? std::stoi(wanted) : IsShortRun() ? 12 : 100;
  Mutator mutator(1);
  int malformed = 0;
  int misbehaving = 0;
  int caught = 0;
  for (int i = 0; i < mutants; ++i) {
    std::string description;
    std::optional<Spec> spec;
    try {
      spec = ResolveText("extends \"linux-7.3.6\"", mutator.Next(description));
    } catch (const InputError&) {
      ++malformed;
      continue;
    }
    const std::string misbehaviour = FindMisbehaviour(*spec);
    if (misbehaviour.empty()) continue;
    const CheckReport report = CheckToFirstFinding(*spec);
    // A waiver that no longer fires would be a rejection by luck.
    const bool is_caught = std::ranges::any_of(report.findings, [](const Finding& finding) {
      return !finding.is_waived && finding.check != Check::kUnusedWaiver;
    });
    CHECK_MESSAGE(is_caught, description, " and broke ", misbehaviour);
    ++misbehaving;
    caught += is_caught ? 1 : 0;
  }
  fmt::print("{} mutants: {} do not resolve, {} misbehave when run, {} of those are rejected\n",
             mutants, malformed, misbehaving, caught);
  CHECK(misbehaving > mutants / 4);
}

}  // namespace
}  // namespace trampc::testing
