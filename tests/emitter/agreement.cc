#include "tests/emitter/agreement.h"

#include <fmt/format.h>

#include <fstream>
#include <nlohmann/json.hpp>
#include <unordered_set>

#include "backend_x86/disassemble.h"
#include "backend_x86/emitter/emitter.h"
#include "backend_x86/emitter/test_program.h"
#include "backend_x86/encoder.h"
#include "compiler/cases/case_json.h"
#include "compiler/check/search/sample.h"
#include "compiler/resolve/resolve.h"
#include "specs/bundled.h"
#include "tests/support/shell.h"

namespace trampc::testing {
namespace {

using search::Draft;

// Four walks, of which the first wanders among refused cases too.
class CaseDrawer {
 public:
  CaseDrawer(const Spec& spec, uint64_t seed)
      : spec_(spec),
        random_(seed),
        careless_(
            clues_, [](const Case&) { return 0; }, seed + 1),
        careful_(
            clues_, [this](const Case& input) { return FailedRequirements(input); }, seed + 2) {
    walks_.fill({search::SimplestDraft(spec)});
  }

  Case Draw(uint64_t& origin) {
    const size_t index = 1 + random_.Below(walks_.size() - 1);
    // Large cases are slow, and a walk would stay among them.
    if (search::CountValues(walks_[index].draft) > 400 && random_.OneIn(3)) walks_[index] = small_;
    search::Sample& walk = walks_[index];
    walk = careful_.Vary(walk, random_.Pick(walks_).draft);
    if (walk.distance == 0 && search::CountValues(walk.draft) < 150) small_ = walk;
    Draft draft = random_.OneIn(5) ? careless_.Vary({walk.draft}, small_.draft).draft : walk.draft;
    origin = GiveAddresses(draft);
    return search::MakeCase(spec_, draft);
  }

 private:
  size_t FailedRequirements(const Case& input) {
    evaluator_.Start(input);
    try {
      return std::ranges::count_if(spec_.requirements, [&](const Requirement& it) {
        return !evaluator_.Holds(it.condition);
      });
    } catch (const InputError&) {
      return spec_.requirements.size();
    }
  }

  // In one of the ranges that have encodings of their own; a few are equal, and a few far away.
  uint64_t GiveAddresses(Draft& draft) {
    constexpr std::array<uint64_t, 5> kRanges = {0x400000, 0x7ff00000, 0x90000000, 0x7f0000000000,
                                                 0xffffffff81000000};
    const uint64_t start = random_.Pick(kRanges);
    const bool may_be_far = random_.OneIn(20);
    const uint64_t spread = random_.OneIn(8) ? 4 : 0x20000;
    const auto address = [&] {
      const uint64_t near = start + 16 * random_.Below(spread);
      return may_be_far && random_.OneIn(8) ? near + 0x7fff0000 + random_.Below(0x20000) : near;
    };
    search::ForEachValue(draft, [&](Draft& part) {
      if (part.value.kind == Kind::kWord && part.field->domain.is_address)
        part.value = Value::Of(Kind::kWord, static_cast<int64_t>(address()));
    });
    return address();
  }

  const Spec& spec_;
  const search::Clues clues_{spec_};
  Evaluator evaluator_{spec_};
  search::Random random_;
  search::Sampler careless_;
  search::Sampler careful_;
  std::array<search::Sample, 4> walks_;
  search::Sample small_{search::SimplestDraft(spec_)};
};

// A fault's wording is the emitter's own.
constexpr std::string_view kFault = "fault:";

std::string ExpectedLine(Compiler& compiler, const Case& input) {
  try {
    const std::optional<Refusal> refusal = compiler.Compile(input);
    return refusal ? "refused: " + refusal->Text() : Hex(compiler.code().bytes);
  } catch (const SpecFault&) {
    return std::string(kFault);
  }
}

}  // namespace

Agreement CompareEmitter(const std::string& spec_text, size_t cases, uint64_t seed) {
  const auto read = [&](const std::string& path) {
    return path == "test.tramp" ? std::optional(spec_text) : std::nullopt;
  };
  const SpecSources sources{read, BundledSources()};
  const Spec spec = ResolveSpec("test.tramp", sources);
  const Scratch scratch;
  scratch.Write("emitter.h", FormatEmitter(ResolveNamedSpec("test.tramp", sources)));

  const EmitterTestWriter writer(spec, kEmitterPrefix);
  std::ofstream program(scratch.path() / "test.c");
  program << writer.Head();
  Compiler compiler(spec);
  CaseDrawer drawer(spec, seed);
  std::vector<size_t> expected;  // Hashes, as the lines may take gigabytes.
  std::unordered_set<size_t> codes;
  Agreement agreement;
  for (uint64_t origin = 0; expected.size() < cases;) {
    const Case input = drawer.Draw(origin);
    compiler.SetOrigin(origin);
    const std::string line = ExpectedLine(compiler, input);
    expected.push_back(std::hash<std::string>()(line));
    const bool is_refused = line.starts_with("refused");
    ++(line == kFault ? agreement.faults : is_refused ? agreement.refused : agreement.emitted);
    if (line != kFault && !is_refused) codes.insert(expected.back());
    program << writer.Add(input, origin);
  }
  agreement.different_codes = codes.size();
  program << writer.Tail() << std::flush;

  // gcc has notes on a long file, so its words count only if it fails.
  Outcome run = scratch.Run(
      "gcc -std=c99 -Wall -Wextra -Wpedantic -Wshadow -Werror -fsanitize=address,undefined "
      "-fno-sanitize-recover=all test.c -o test");
  if (run.status == 0) run = scratch.Run("./test > lines; [ $? -le 1 ]");
  if (run.status != 0 || !run.err.empty())
    return {.disagreement = run.err.substr(0, 3000) + "(it did not run)"};
  std::ifstream lines(scratch.path() / "lines");
  for (size_t i = 0; i < cases; ++i) {
    std::string line = "(nothing)";
    std::getline(lines, line);
    if (std::hash<std::string>()(line.starts_with(kFault) ? std::string(kFault) : line) ==
        expected[i])
      continue;
    CaseDrawer again(spec, seed);
    uint64_t origin = 0;
    for (size_t skipped = 0; skipped < i; ++skipped) again.Draw(origin);
    const Case input = again.Draw(origin);
    compiler.SetOrigin(origin);
    agreement.disagreement =
        fmt::format("case {} at {:#x}: {}\nemit:    {}\nemitter: {}", i, origin,
                    CaseToJson(spec, input).dump(), ExpectedLine(compiler, input), line);
    break;
  }
  return agreement;
}

}  // namespace trampc::testing
