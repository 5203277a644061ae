#include "runtime/find/signatures.h"

#include <fmt/format.h>

#include <utility>

#include "compiler/abi/prototype.h"
#include "compiler/abi/symbols.h"
#include "compiler/source/diagnostic.h"
#include "compiler/source/text.h"
#include "runtime/base/failure.h"
#include "runtime/find/libc_prototypes.h"

namespace trampc::runtime {
namespace {

Signature Read(const std::string& prototype, const TypeFile* types = nullptr) {
  PrototypeOptions options{.user_space = true};
  if (types != nullptr)
    options.find_type = [&](const std::string& name) { return types->PlainType(name); };
  try {
    return ParsePrototype(prototype, "prototype", options);
  } catch (const InputError& error) {
    throw Failure(TRAMP_INVALID,
                  fmt::format("in the prototype `{}`, at column {}: {}", Clip(prototype),
                              error.diagnostic().location.column, error.what()));
  }
}

bool IsPartOfLibc(const Module& module) {
  return module.IsLibc() || module.name.starts_with("libm.so") ||
         module.name.starts_with("linux-vdso");
}

// Any other library may use one of its names for something else, but for an allocator's.
bool IsAllocator(std::string_view name) {
  return name.ends_with("alloc") || name.ends_with("memalign") || name == "free" ||
         name.starts_with("_Zn") || name.starts_with("_Zd");
}

void AppendLayout(const AbiValue& value, std::string& key) {
  const uint32_t numbers[] = {value.size, value.align, value.is_struct};
  key.append(reinterpret_cast<const char*>(numbers), sizeof numbers);
  for (const AbiClass abi_class : value.classes) key += static_cast<char>('A' + int(abi_class));
  key += ',';
}

bool TravelsAlike(const AbiValue& a, const AbiValue& b) {
  return a.classes == b.classes && (a.size + 7) / 8 == (b.size + 7) / 8;
}

// Fixed arguments may stand in for the `...` of a variadic function.
bool Agrees(const Signature& given, const Signature& real) {
  if (!TravelsAlike(given.result, real.result) || given.args.size() < real.args.size())
    return false;
  return (real.variadic || given.args.size() == real.args.size()) &&
         std::equal(real.args.begin(), real.args.end(), given.args.begin(), TravelsAlike);
}

std::string Spell(const Signature& signature) {
  std::string arguments;
  for (const AbiValue& argument : signature.args)
    arguments.append(arguments.empty() ? "" : ", ").append(argument.c_type);
  return fmt::format("{} ({}{})", signature.result.c_type, arguments,
                     signature.variadic ? ", ..." : "");
}

bool HasIntegerArgument(const Signature& signature) {
  return std::ranges::any_of(signature.args, [](const AbiValue& it) {
    return std::ranges::count(it.classes, AbiClass::kInteger) > 0;
  });
}

// A reason that does not name the function can be told once for many.
std::string WithoutName(std::string_view message) {
  constexpr std::string_view kEnd = "`: ";
  const size_t end =
      message.starts_with("no reliable signature") ? message.find(kEnd) : message.npos;
  return std::string(end != message.npos ? message.substr(end + kEnd.size()) : message);
}

void AddExtras(const Spelling& spelling, Passing& passing) {
  std::vector<AbiValue>& arguments = passing.signature.args;
  passing.first_hidden =
      spelling.extras > 0 ? std::min<size_t>(spelling.first_extra, arguments.size()) : 0;
  passing.hidden_words = spelling.extras;
  arguments.insert(arguments.begin() + passing.first_hidden, spelling.extras,
                   AbiValue{.size = 8, .align = 8, .classes = {AbiClass::kInteger}});
}

}  // namespace

const Passing* Signatures::Intern(Passing passing) {
  std::string key = {
      static_cast<char>(passing.signature.variadic), static_cast<char>(passing.may_be_microsoft),
      static_cast<char>(passing.first_hidden), static_cast<char>(passing.hidden_words)};
  const auto add = [&](AbiValue& value) {
    // Every integer takes a whole word, so all of them can share trampolines.
    if (!value.is_struct && value.classes.size() == 1 && value.classes[0] == AbiClass::kInteger) {
      value.size = value.align = sizeof(uint64_t);
    }
    AppendLayout(value, key);
  };
  add(passing.signature.result);
  for (AbiValue& argument : passing.signature.args) add(argument);
  return &by_layout_.try_emplace(std::move(key), std::move(passing)).first->second;
}

const Signature* Signatures::Parse(const std::string& prototype) {
  if (const auto known = by_text_.find(prototype); known != by_text_.end()) return &known->second;
  return &by_text_.emplace(prototype, Read(prototype)).first->second;
}

void Signatures::Declare(const std::string& prototype, const Module* source) {
  const Types* types = source != nullptr ? &TypesOf(*source) : nullptr;
  Signature signature = Read(prototype, types != nullptr && types->file ? &*types->file : nullptr);
  const std::string name = signature.name;
  declared_[name] = std::move(signature);
}

Signatures::Types& Signatures::TypesOf(const Module& module) {
  const auto [known, is_new] = types_.try_emplace(&module);
  Types& types = known->second;
  if (!is_new || module.file == nullptr) return types;
  try {
    const bool has_own =
        module.file->HasSection(".debug_info") || module.file->HasSection(".zdebug_info");
    if (has_own || !FindDebugFile(module.path).empty()) types.file.emplace(module.path);
  } catch (const UsageError& error) {
    types.trouble = error.what();
  }
  return types;
}

std::optional<Signatures::Described> Signatures::FindInDwarf(const Module& module,
                                                             const Match& match, Doubt& doubt) {
  const Types& types = TypesOf(module);
  if (doubt.reason.empty()) doubt.reason = types.trouble;
  if (!types.file) return std::nullopt;
  ++lookups_;
  Described described;
  try {
    const bool is_own = &module == match.module && match.spelling == nullptr;
    described.signature =
        types.file->Function(match.spelling != nullptr ? match.spelling->usual_name : match.name,
                             is_own ? match.address - module.base : 0, &described.remarks);
    return described;
  } catch (const InputError& error) {
    if (error.diagnostic().code != "unknown-function")
      doubt = {WithoutName(error.what()), described.remarks.has_other_convention};
  }
  return std::nullopt;
}

void Signatures::WarnOfInlining(const Module& module, std::string_view symbol) {
  warnings_.Add("some calls of ", symbol,
                fmt::format(" in {} may have been inlined, and go unseen; mark it "
                            "__attribute__((noinline)), or compile with -fno-inline",
                            module.name));
}

void Signatures::WarnOfInlined(const Pattern& pattern, std::span<const Match> matches) {
  std::set<const Module*> asked;
  for (const Match& match : matches) {
    const Module& module = *match.module;
    const bool is_hooked_at_entry = match.entry.is_patchable() || match.sole_copy != nullptr;
    if (!is_hooked_at_entry || IsPartOfLibc(module) || !asked.insert(&module).second) continue;
    Types& types = TypesOf(module);
    if (!types.file) continue;
    if (!types.only_inlined) {
      std::vector<Inlined>& all = types.only_inlined.emplace();
      std::ranges::transform(types.file->OnlyInlinedFunctions(), std::back_inserter(all),
                             [](const std::string& name) { return Inlined{name}; });
    }
    pattern.ForEachCandidate<Inlined>(*types.only_inlined, [&](const Inlined& it) {
      if (pattern.Fits(it.name) || pattern.Means(it.name)) WarnOfInlining(module, it.name);
    });
  }
}

void Signatures::WarnOf(const Match& match, const Described& described, const Signature* given) {
  const std::string& file = match.module->name;
  if (given != nullptr && !Agrees(*given, described.signature)) {
    warnings_.Add("the prototype of ", match.name,
                  fmt::format(" is used, though it contradicts the DWARF of {}, which says `{}`",
                              file, Clip(Spell(described.signature))));
  }
  if (match.entry.style == Entry::Style::kNone) return;
  if (described.remarks.was_inlined) WarnOfInlining(*match.module, match.name);
  for (const std::string& other : described.remarks.folded_with) {
    warnings_.Add("calls of ", other,
                  fmt::format(" in {} run the hooks of another function, with which it was folded "
                              "into one; compile it with -fno-ipa-icf, and link it without --icf",
                              file));
  }
  if (described.signature.callers_know_its_registers &&
      doubted_files_.insert(match.module->path).second) {
    warnings_.Add(
        "", match.name,
        fmt::format(
            " in {} is patchable only by its attribute. Unless it is also noipa, its callers may "
            "keep values in registers that hooks spoil; compile it with -fno-ipa-ra",
            file));
  }
}

const Passing* Signatures::Find(const Match& match, const Signature* given) {
  const std::string name(match.spelling != nullptr ? match.spelling->usual_name
                                                   : WithoutRenaming(match.name));
  if (const auto found = declared_.find(name); given == nullptr && found != declared_.end())
    given = &found->second;
  const bool is_of_libc = IsPartOfLibc(*match.module);
  const auto listed = [&]() -> const Signature* {
    const std::string_view prototype =
        match.entry.style == Entry::Style::kNone ? LibcPrototype(name) : "";
    return prototype.empty() ? nullptr : Parse(std::string(prototype));
  };
  // The C library's debug file takes a tenth of a second to read, so it comes last.
  if (given == nullptr && is_of_libc) given = listed();
  Doubt doubt;
  std::optional<Described> described;
  if (given == nullptr || !is_of_libc) described = FindInDwarf(*match.module, match, doubt);
  if (described && !is_of_libc) WarnOf(match, *described, given);
  if (doubt.is_of_convention) {
    if (given == nullptr) throw Failure(TRAMP_REFUSED, doubt.reason);
    warnings_.Add("the prototype of ", match.name,
                  fmt::format(" is used, though it contradicts the DWARF of {}: {}",
                              match.module->name, doubt.reason));
  }
  if (given == nullptr && !described && IsAllocator(name)) given = listed();
  for (size_t i = 0; given == nullptr && !described && i < match.slots.size(); ++i)
    described = FindInDwarf(*match.slots[i].module, match, doubt);
  if (given == nullptr && !described) {
    const std::string advice = name.starts_with("_Z")
                                   ? "give a prototype under its mangled name, which `nm` shows"
                                   : "give a prototype";
    throw Failure(TRAMP_REFUSED,
                  (doubt.reason.empty() ? "its signature is unknown; compile it with -g, or "
                                        : doubt.reason + "; ") +
                      advice);
  }
  Passing passing{.may_be_microsoft = described && !is_of_libc &&
                                      described->remarks.hides_convention &&
                                      !HasIntegerArgument(described->signature)};
  passing.signature = given != nullptr ? *given : described->signature;
  if (match.spelling != nullptr) AddExtras(*match.spelling, passing);
  return Intern(std::move(passing));
}

const Passing* Signatures::AnyArguments() {
  const char* const vector = __builtin_cpu_supports("avx512f") ? "__m512"
                             : __builtin_cpu_supports("avx")   ? "__m256"
                                                               : "__m128";
  const Signature* all =
      Parse(fmt::format("void f({0}, {0}, {0}, {0}, {0}, {0}, {0}, {0}, ...)", vector));
  return Intern({.signature = *all, .may_be_microsoft = true});
}

// An index of DWARF outweighs the trampolines, but must not be rebuilt for each small request.
void Signatures::EndBatch() {
  constexpr size_t kLargeBatch = 256;
  if (std::exchange(lookups_, 0) >= kLargeBatch) types_.clear();
}

void Signatures::RemoveModule(const Module& module) { types_.erase(&module); }

}  // namespace trampc::runtime
