#include "runtime/run/hook_file.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "compiler/abi/type_file.h"
#include "compiler/source/text.h"
#include "runtime/base/failure.h"

namespace trampc::runtime {
namespace {

constexpr std::pair<std::string_view, tramp_kind> kKinds[] = {{"fentry", TRAMP_FENTRY},
                                                              {"fexit", TRAMP_FEXIT},
                                                              {"fmod_ret", TRAMP_FMOD_RET},
                                                              {"fsession", TRAMP_FSESSION}};
constexpr std::string_view kRecordStart = "perfhook:record_start";
constexpr std::string_view kRecordEnd = "perfhook:record_end";

struct Annotation {
  size_t order;
  std::string_view text;  // Ends in a NUL.
  const ElfSection* section;
};

// SEC("text") makes the section "tramp.ORDER.text".
std::vector<Annotation> Annotations(const ElfFile& file) {
  constexpr std::string_view kPrefix = "tramp.";
  std::vector<Annotation> found;
  for (const ElfSection& section : file.sections()) {
    if (!section.name.starts_with(kPrefix)) continue;
    size_t order = 0;
    const auto [rest, error] =
        std::from_chars(section.name.begin() + kPrefix.size(), section.name.end(), order);
    if (error == std::errc() && *rest == '.') found.push_back({order, rest + 1, &section});
  }
  std::ranges::stable_sort(found, {}, &Annotation::order);
  return found;
}

tramp_request ParseRequest(std::string_view text, std::string_view hook_name) {
  const auto fail = [&](const std::string& problem) {
    throw Failure(TRAMP_INVALID,
                  fmt::format("SEC(\"{}\") on `{}`: {}", Clip(text), hook_name, problem));
  };
  const bool is_optional = text.starts_with('?');
  const std::string_view rest = text.substr(is_optional ? 1 : 0);
  const std::string_view word = rest.substr(0, rest.find('/'));
  uint32_t flags = is_optional ? TRAMP_OPTIONAL : 0;
  const std::vector<std::string_view> parts = Split(word, '.');
  for (size_t i = 1; i < parts.size(); ++i) {
    if (parts[i] != "raw" && parts[i] != "got")
      fail(fmt::format("unknown suffix `.{}`; there are .raw and .got", Clip(parts[i])));
    flags |= parts[i] == "raw" ? TRAMP_RAW : TRAMP_GOT;
  }
  const auto* kind = std::ranges::find(kKinds, word.substr(0, word.find('.')),
                                       [](const auto& entry) { return entry.first; });
  if (kind == std::end(kKinds)) {
    std::vector<std::string> known = {std::string(kRecordStart), std::string(kRecordEnd)};
    for (const auto& [name, value] : kKinds) known.emplace_back(name);
    const std::string suggestion = Suggest(word, known);
    fail(fmt::format("unknown hook kind `{}`{}", Clip(word),
                     !suggestion.empty() ? suggestion
                                         : fmt::format("; the kinds are fentry, fexit, fmod_ret, "
                                                       "fsession, {} and {}",
                                                       kRecordStart, kRecordEnd)));
  }
  if (word.size() + 1 >= rest.size()) fail(fmt::format("name a function, as in \"{}/main\"", word));
  return {.kind = kind->second, .flags = flags, .function = &rest[word.size() + 1]};
}

// The upper half of a narrower verdict is not defined, and all of it becomes the function's result.
void RequireLongVerdict(const Module& module, const char* name, uint64_t address) {
  if (!module.file->HasSection(".debug_info")) return;
  AbiValue verdict;
  try {
    verdict = TypeFile(module.path).Function(name, address).result;
  } catch (const std::runtime_error&) {
    return;  // The DWARF does not say.
  }
  if (verdict.size == sizeof(long)) return;
  throw Failure(TRAMP_INVALID, fmt::format("`{}` returns {}, and an fmod_ret hook must return long",
                                           name, verdict.c_type));
}

}  // namespace

std::vector<Pattern> PatternsOf(const ElfFile& file) {
  std::vector<Pattern> patterns;
  for (const Annotation& annotation : Annotations(file)) {
    if (const size_t slash = annotation.text.find('/'); slash != annotation.text.npos)
      patterns.emplace_back(annotation.text.substr(slash + 1));
  }
  return patterns;
}

HookFile ReadHookFile(Module& module) {
  if (module.file == nullptr) throw Failure(TRAMP_SYSTEM, "cannot read the compiled hooks");
  HookFile result;
  for (const auto& [order, text, section] : Annotations(*module.file)) {
    const uint64_t address = module.base + section->address;
    if (text == "license" || text == "version") continue;
    if (text == "prototype" && !section->is_code) {
      const std::string_view first = At<const char>(address);
      result.prototypes.push_back(
          {first.data(), first.size() + 1 < section->size ? first.end() + 1 : nullptr});
      continue;
    }
    if (!section->is_code) {
      throw Failure(TRAMP_INVALID, fmt::format("SEC(\"{}\") is not on a function", Clip(text)));
    }
    // Each annotation has a section to itself, so its function is the first thing there.
    const ElfFunction* function = module.file->FunctionAt(section->address);
    if (function == nullptr && !module.file->IsStripped()) {
      throw Failure(TRAMP_INVALID,
                    fmt::format("SEC(\"{}\") does not begin with its function; compile the hooks "
                                "without -fpatchable-function-entry",
                                Clip(text)));
    }
    const char* name = function != nullptr ? function->name.data() : "";
    if (text == kRecordStart || text == kRecordEnd) {
      (text == kRecordStart ? result.record_start : result.record_end)
          .push_back(At<void(tramp_record*)>(address));
      continue;
    }
    tramp_request request = ParseRequest(text, name);
    if (request.kind == TRAMP_FMOD_RET) RequireLongVerdict(module, name, section->address);
    request.hook = At<int(uint64_t*)>(address);
    result.hooks.push_back({text.data(), name, request});
  }
  if (result.hooks.empty() && result.record_start.empty() && result.record_end.empty()) {
    throw Failure(
        TRAMP_INVALID,
        "there are no hooks; mark a function with SEC(\"fentry/NAME\") from <trampc/hooks.h>");
  }
  return result;
}

}  // namespace trampc::runtime
