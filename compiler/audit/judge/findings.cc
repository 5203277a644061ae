#include "compiler/audit/judge/findings.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "compiler/machine/frame.h"

namespace trampc::audit {
namespace {

constexpr size_t kMostFrameRows = 96;
constexpr size_t kMostPathSteps = 256;

// One mistake gives other numbers in each case. Those in names, such as r12, count as numbers too.
std::string WithoutNumbers(std::string_view text) {
  const auto is_digit = [](unsigned char c) { return std::isdigit(c) != 0; };
  std::string plain;
  for (size_t at = 0; at < text.size();) {
    if (!is_digit(text[at])) {
      plain += text[at++];
      continue;
    }
    plain += 'N';
    at = std::min(text.find_first_not_of("0123456789abcdefx", at), text.size());
  }
  return plain;
}

std::string RegistersAt(const machine::State& state, int64_t offset) {
  const auto points_at_it = [&](Register id) {
    const std::optional<int64_t> target = state.General(id).stack_offset();
    return target && (*target & -8) == offset;
  };
  if (points_at_it(kRbp)) return points_at_it(kRsp) ? "rbp, rsp" : "rbp";
  return points_at_it(kRsp) ? "rsp" : "";
}

// Of neighbours that are alike, only the lowest is shown.
std::vector<FrameWord> DrawFrame(const Scene& scene) {
  const machine::State& state = scene.state;
  const machine::Contract& contract = scene.contract;
  const int64_t top = contract.return_bytes() + 8 * int64_t{contract.stack_words} - 8;
  const int64_t bottom =
      std::min(state.shape.rsp, std::max(state.stack.lowest(), state.shape.rsp - 128));
  std::vector<FrameWord> rows;
  for (int64_t offset = top; offset >= (bottom & -8); offset -= 8) {
    const machine::Word word = state.stack.WordAt(offset);
    if (offset < (state.shape.rsp & -8) && word == machine::Word::Filled(machine::Byte())) continue;
    FrameWord row{offset, RegistersAt(state, offset), "", scene.observer.describe(word)};
    const auto slot = machine::SlotInStack(contract, state, offset);
    if (slot && !contract.slot(slot->first).is_callers)
      row.slot = scene.annotations.PlaceName(slot->first, slot->second, 8);
    const bool repeats = !rows.empty() && rows.back().holds == row.holds &&
                         rows.back().registers.empty() && rows.back().slot.empty() &&
                         row.slot.empty();
    if (repeats || rows.size() == kMostFrameRows) rows.pop_back();
    rows.push_back(std::move(row));
  }
  return rows;
}

}  // namespace

Finding NotFollowed(std::string message) {
  Finding finding{kNotFollowed, std::move(message), false};
  finding.cause = WithoutNumbers(finding.message);
  return finding;
}

Finding FindingWriter::Describe(std::string_view check, const Explanation& explanation,
                                Span span) const {
  Finding finding{std::string(check), explanation.message, !explanation.is_only_possible};
  const bool is_of_claim = span.file != kAuditedFile && span.line != 0;
  if (is_of_claim) finding.claim = spec_.Locate(span);
  // What is found in place of the right value differs more than the place does.
  finding.cause = is_of_claim ? fmt::format("{} {}:{}:{}", check, span.file, span.line, span.column)
                  : !explanation.place.empty()
                      ? fmt::format("{} {}", check, WithoutNumbers(explanation.place))
                      : fmt::format("{} {}", check, WithoutNumbers(explanation.message));
  for (const auto& [where, text] : explanation.notes) {
    if (where.file == kAuditedFile) {
      const ListedInstruction listed = subject_.List(where.line);
      finding.notes.push_back({{}, fmt::format("{}: {} at {}", text, listed.text, listed.place)});
    } else if (where.line != 0 && explanation.remarks.empty()) {
      finding.notes.push_back({spec_.Locate(where), text});
    }
  }
  return finding;
}

void FindingWriter::PointAt(uint32_t instruction, Finding& finding) const {
  finding.instruction = subject_.List(instruction);
  finding.disassembly = subject_.ListAround(instruction);
}

void FindingWriter::Illustrate(const Scene& scene, Finding& finding) const {
  PointAt(scene.instruction, finding);
  finding.frame = DrawFrame(scene);
  for (const Turn& turn : std::span(scene.path).last(std::min(scene.path.size(), kMostPathSteps))) {
    const uint32_t index = subject_.IndexAround(turn.offset);
    if (index == scene.instruction && &turn == &scene.path.back()) break;
    finding.path.push_back({subject_.List(index), turn.kind == Turn::Kind::kTaken      ? "taken"
                                                  : turn.kind == Turn::Kind::kNotTaken ? "not taken"
                                                  : turn.step != Script::kNowhere
                                                      ? NameOfStep(turn.step)
                                                      : ""});
  }
}

std::string FindingWriter::NameOfStep(uint32_t step) const {
  const Script::Step& it = script_->steps[step];
  if (it.is_body()) return "the body";
  if (it.routine.callee == machine::CalleeId::kNone) return "a routine";
  return fmt::format("`{}`", spec_.callees[static_cast<size_t>(it.routine.callee)].name);
}

}  // namespace trampc::audit
