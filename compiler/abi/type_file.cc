#include "compiler/abi/type_file.h"

#include <ar.h>
#include <gelf.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <deque>
#include <set>
#include <tuple>

#include "compiler/abi/classify.h"
#include "compiler/abi/debug_file.h"
#include "compiler/abi/debug_types.h"
#include "compiler/source/diagnostic.h"
#include "compiler/source/text.h"

namespace trampc {
namespace {

using c_abi::Refusal;

std::vector<std::unique_ptr<c_abi::DebugInfo>> Open(const std::string& path,
                                                    const std::vector<std::string>& earlier) {
  const auto open_btf = [&] {
    std::vector<std::unique_ptr<c_abi::DebugInfo>> files;
    files.push_back(c_abi::OpenBtf(path, earlier));
    return files;
  };
  const auto unreadable = [&](const std::string& why) {
    return UsageError("cannot read types from " + path + ": " + why);
  };
  const std::unique_ptr<FILE, int (*)(FILE*)> file(std::fopen(path.c_str(), "rbe"), std::fclose);
  if (!file || (std::fgetc(file.get()) == EOF && std::ferror(file.get()) != 0)) {
    throw unreadable(std::strerror(errno));
  }
  elf_version(EV_CURRENT);
  const std::unique_ptr<Elf, int (*)(Elf*)> elf(elf_begin(fileno(file.get()), ELF_C_READ, nullptr),
                                                elf_end);
  if (elf_kind(elf.get()) == ELF_K_AR) return c_abi::OpenDwarf(path);
  std::array<char, SARMAG> magic = {};
  if (pread(fileno(file.get()), magic.data(), SARMAG, 0) == SARMAG &&
      std::string_view(magic.data(), SARMAG) == "!<thin>\n")
    throw unreadable("it is a thin archive; give each of its objects with --types");
  GElf_Ehdr header;
  if (gelf_getehdr(elf.get(), &header) == nullptr) return open_btf();
  const bool is_native = header.e_machine == EM_X86_64 && header.e_ident[EI_CLASS] == ELFCLASS64;
  if (!is_native && header.e_machine != EM_BPF) throw unreadable("it is not for x86-64");
  // DWARF comes first because it says more.
  if (is_native && c_abi::HasDwarf(elf.get())) return c_abi::OpenDwarf(path);
  if (c_abi::HasSection(elf.get(), ".BTF")) return open_btf();
  if (const std::string debug_path = FindDebugFile(path); is_native && !debug_path.empty())
    return c_abi::OpenDwarf(path, debug_path);
  throw unreadable(
      "it has neither DWARF nor BTF; build it with -g, or install or name its debug file");
}

bool PassedAlike(const AbiValue& a, const AbiValue& b) {
  return std::tie(a.size, a.align, a.is_struct, a.is_union, a.is_signed, a.classes) ==
         std::tie(b.size, b.align, b.is_struct, b.is_union, b.is_signed, b.classes);
}

bool CalledAlike(const Signature& a, const Signature& b) {
  return a.variadic == b.variadic && PassedAlike(a.result, b.result) &&
         std::ranges::equal(a.args, b.args, PassedAlike);
}

bool LaidOutAlike(const RecordLayout& a, const RecordLayout& b) {
  const auto place = [](const RecordMember& member) {
    return std::tie(member.name, member.offset, member.size, member.bit_offset, member.bit_width);
  };
  return a.size == b.size && std::ranges::equal(a.members, b.members, {}, place, place);
}

}  // namespace

struct TypeFile::State {
  // A file, or a member of an archive.
  struct Part {
    explicit Part(std::unique_ptr<c_abi::DebugInfo> opened)
        : info(std::move(opened)), types(*info) {}

    std::unique_ptr<c_abi::DebugInfo> info;
    c_abi::DebugTypes types;
  };

  explicit State(const std::vector<std::string>& paths)
      : path(paths.size() == 1 ? paths[0] : "--types") {
    for (auto file = paths.begin(); file != paths.end(); ++file) {
      for (auto& opened : Open(*file, {paths.begin(), file})) parts.emplace_back(std::move(opened));
    }
  }

  [[noreturn]] void Fail(std::string code, std::string message) const {
    throw InputError(
        {.code = std::move(code), .location = {.file = path}, .message = std::move(message)});
  }

  // Sorted, each once.
  std::vector<std::string> GatherNames(std::vector<std::string> (c_abi::DebugInfo::*list)()) const {
    std::set<std::string> names;
    for (const Part& part : parts) {
      for (std::string& name : (*part.info.*list)()) names.insert(std::move(name));
    }
    return {names.begin(), names.end()};
  }

  // The one layout of the records (`tags`) or of the typedefs called `name`.
  std::optional<RecordLayout> Layout(const std::string& name, std::string_view keyword, bool tags) {
    std::optional<RecordLayout> found;
    for (auto& [info, types] : parts) {
      for (const c_abi::TypeId id : info->TypesNamed(name)) {
        const c_abi::DebugType& node = types.Node(id);
        if ((node.tag == c_abi::DebugType::Tag::kRecord) != tags) continue;
        if (!keyword.empty() && (node.kind == c_abi::Kind::kUnion) != (keyword == "union "))
          continue;
        std::optional<RecordLayout> layout = types.LayoutOf(id);
        if (layout && found && !LaidOutAlike(*found, *layout)) {
          throw Refusal("several different types have this name");
        }
        if (!found) found = std::move(layout);
      }
    }
    return found;
  }

  // Each description of the function, from the parts that have the best claim to its name.
  std::vector<Signature> Signatures(const std::string& name, uint64_t address,
                                    FunctionRemarks* remarks) {
    auto best = c_abi::DebugInfo::Claim::kNoCode;
    for (Part& part : parts) best = std::max(best, part.info->ClaimTo(name));
    std::vector<Signature> signatures;
    for (auto& [info, types] : parts) {
      if (info->ClaimTo(name) != best) continue;
      for (const c_abi::DebugFunction& function : info->Functions(name, address)) {
        if (remarks != nullptr) *remarks = function.remarks;
        Signature& signature = signatures.emplace_back(types.SignatureOf(function));
        signature.name = name;
        signature.callers_know_its_registers = function.callers_know_its_registers;
        if (function.symbol != name) signature.symbol = function.symbol;
      }
    }
    return signatures;
  }

  std::string path;
  std::deque<Part> parts;
};

TypeFile::TypeFile(const std::string& path) : TypeFile(std::vector{path}) {}
TypeFile::TypeFile(const std::vector<std::string>& paths)
    : state_(std::make_unique<State>(paths)) {}
TypeFile::TypeFile(TypeFile&&) noexcept = default;
TypeFile& TypeFile::operator=(TypeFile&&) noexcept = default;
TypeFile::~TypeFile() = default;

Signature TypeFile::Function(std::string_view name, uint64_t address,
                             FunctionRemarks* remarks) const {
  try {
    std::vector<Signature> signatures = state_->Signatures(std::string(name), address, remarks);
    if (signatures.empty()) state_->Fail("unknown-function", "no function `" + Clip(name) + "`");
    for (const Signature& other : signatures) {
      if (!CalledAlike(signatures[0], other))
        throw Refusal("several functions with different signatures have this name");
    }
    return std::move(signatures[0]);
  } catch (const Refusal& refusal) {
    if (remarks != nullptr)
      remarks->has_other_convention =
          dynamic_cast<const c_abi::OtherConvention*>(&refusal) != nullptr;
    state_->Fail("unreliable-types",
                 "no reliable signature for `" + Clip(name) + "`: " + refusal.what());
  }
}

std::optional<Signature> TypeFile::FunctionOfType(const std::string& name) const {
  auto& [info, types] = state_->parts.front();
  try {
    const std::optional<c_abi::DebugFunction> function = info->FunctionOfType(name);
    return function ? std::optional(types.SignatureOf(*function)) : std::nullopt;
  } catch (const Refusal& refusal) {
    state_->Fail("unreliable-types", refusal.what());
  }
}

std::vector<std::string> TypeFile::FunctionNames() const {
  return state_->GatherNames(&c_abi::DebugInfo::FunctionNames);
}

std::vector<std::string> TypeFile::OnlyInlinedFunctions() const {
  return state_->GatherNames(&c_abi::DebugInfo::OnlyInlinedFunctions);
}

RecordLayout TypeFile::Record(std::string_view name) const {
  std::string_view keyword;
  for (const std::string_view word : {"struct ", "union ", "class "}) {
    if (name.starts_with(word)) keyword = word;
  }
  const std::string bare(Trim(name.substr(keyword.size())));
  try {
    std::optional<RecordLayout> layout;
    if (!bare.empty()) layout = state_->Layout(bare, keyword, true);
    if (!layout && keyword.empty()) layout = state_->Layout(bare, keyword, false);
    if (!layout) {
      state_->Fail("unknown-type", "no definition of a struct or union `" + Clip(name) + "`");
    }
    layout->name = bare;
    return *std::move(layout);
  } catch (const Refusal& refusal) {
    state_->Fail("unreliable-types",
                 "no reliable layout for `" + Clip(name) + "`: " + refusal.what());
  }
}

const c_abi::CType* TypeFile::PlainType(const std::string& name) const {
  auto& [info, types] = state_->parts.front();
  const c_abi::CType* found = nullptr;
  try {
    for (const c_abi::TypeId id : info->TypesNamed(name.substr(name.find(' ') + 1))) {
      if (types.Node(id).name != name) continue;
      const c_abi::CType* const type = types.PlainType(id);
      const auto classes = [](const c_abi::CType* it) {
        return c_abi::Classify(*it, CCompiler::kGcc);
      };
      if (type == nullptr || (found != nullptr && !PassedAlike(classes(found), classes(type))))
        return nullptr;
      found = type;
    }
  } catch (const Refusal&) {
    return nullptr;
  }
  return found;
}

RecordMember TypeFile::Member(std::string_view record, std::string_view member) const {
  std::vector<std::string> names;
  for (const RecordMember& candidate : Record(record).members) {
    if (candidate.name == member) return candidate;
    names.push_back(candidate.name);
  }
  state_->Fail("unknown-member", "`" + Clip(record) + "` has no member `" + Clip(member) + "`" +
                                     Suggest(member, names));
}

}  // namespace trampc
