#include "compiler/abi/header.h"

#include <fmt/format.h>
#include <gelf.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <memory>
#include <span>

#include "compiler/abi/header_names.h"
#include "compiler/abi/type_file.h"
#include "compiler/source/source_file.h"
#include "compiler/source/text.h"

namespace trampc {
namespace {

using c_abi::DeclaredFunction;

constexpr size_t kPreprocessedBytes = 256 << 20;

// One for each function, in a section of its own. gcc's DWARF does not tell of conventions.
constexpr const char* kProbeHead = R"(
#if defined __clang__ || __GNUC__ < 9
#define TRAMPC_HAS_(name, attribute) 0
#else
#define TRAMPC_HAS_(name, attribute) __builtin_has_attribute(name, attribute)
#endif
#if defined __AVX512F__
#define TRAMPC_VECTOR_ 64
#elif defined __AVX__
#define TRAMPC_VECTOR_ 32
#else
#define TRAMPC_VECTOR_ 16
#endif
#define TRAMPC_PROBE_(number, name)                                                    \
  typedef __typeof__(name) trampc_type_##number;                                       \
  trampc_type_##number *trampc_pointer_##number = 0;                                   \
  __attribute__((__used__, __section__("trampc_probes"))) long trampc_probe_##number[] = { \
      (long)&name, number, TRAMPC_VECTOR_,                                             \
      TRAMPC_HAS_(name, __ms_abi__) || TRAMPC_HAS_(name, __interrupt__)};
)";

struct Probe {
  int64_t address, index, widest_vector, is_odd;
};

struct Probed {
  Probe probe;
  std::string symbol;
  bool is_local;
};

// By index.
std::map<size_t, Probed> ReadProbes(const std::string& path) {
  std::string file = ReadFileUpTo(path, kPreprocessedBytes);
  elf_version(EV_CURRENT);
  const std::unique_ptr<Elf, int (*)(Elf*)> elf(elf_memory(file.data(), file.size()), elf_end);
  size_t names = 0;
  elf_getshdrstrndx(elf.get(), &names);
  const auto header_of = [&](size_t index) {
    GElf_Shdr header = {};
    gelf_getshdr(elf_getscn(elf.get(), index), &header);
    return header;
  };
  const auto data_of = [&](size_t index) {
    return elf_getdata(elf_getscn(elf.get(), index), nullptr);
  };
  const auto text_at = [&](size_t table, size_t offset) -> std::string {
    const char* text = elf_strptr(elf.get(), table, offset);
    return text != nullptr ? text : "";
  };
  std::map<size_t, Probed> probes;
  for (size_t index = 1; elf_getscn(elf.get(), index) != nullptr; ++index) {
    const GElf_Shdr list = header_of(index);
    if (list.sh_type != SHT_RELA ||
        text_at(names, header_of(list.sh_info).sh_name) != "trampc_probes")
      continue;
    const Elf_Data* const data = data_of(list.sh_info);
    GElf_Rela relocation;
    GElf_Sym symbol;
    for (int i = 0; gelf_getrela(data_of(index), i, &relocation) != nullptr; ++i) {
      Probe probe;
      if (relocation.r_offset + sizeof probe > data->d_size ||
          gelf_getsym(data_of(list.sh_link), GELF_R_SYM(relocation.r_info), &symbol) == nullptr)
        continue;
      std::memcpy(&probe, static_cast<const char*>(data->d_buf) + relocation.r_offset,
                  sizeof probe);
      probes[probe.index] = {probe, text_at(header_of(list.sh_link).sh_link, symbol.st_name),
                             GELF_ST_BIND(symbol.st_info) == STB_LOCAL};
    }
  }
  return probes;
}

class HeaderReader {
 public:
  explicit HeaderReader(const HeaderRequest& request)
      : request_(request),
        flags_(QuoteEachWord(request.flags)),
        directory_(request.usual_compiler) {
    const std::string& path = request.path;
    if (path.empty() || path.find_first_of("\"<>\n\r") != path.npos)
      throw UsageError(fmt::format("C cannot include `{}`", Clip(path)));
    const bool is_found = std::filesystem::exists(path);
    if (!is_found && (path.starts_with('/') || path.starts_with('.')))
      throw UsageError(fmt::format("cannot read {}: No such file or directory", OneLine(path)));
    include_ = is_found ? fmt::format("#include \"{}\"\n", std::filesystem::absolute(path).string())
                        : fmt::format("#include <{}>\n", path);
  }

  Header Read() && {
    if (!Compile(include_, "-E", "header.i")) FailToCompile();
    const std::string text = ReadFileUpTo(directory_.path() / "header.i", kPreprocessedBytes);
    if (text.size() > kPreprocessedBytes)
      throw InputError(
          {"limit",
           {request_.path},
           fmt::format("the header expands to more than {} bytes", kPreprocessedBytes)});
    c_abi::HeaderNames names = c_abi::FindHeaderNames(text);
    if (!names.is_understood) {
      throw InputError(
          {"header",
           {request_.path},
           "the preprocessed header has an open bracket, or lacks line markers, as with -P"});
    }
    std::erase_if(names.functions, [&](const DeclaredFunction& it) {
      return !request_.chooses(it.name, it.is_own);
    });
    declared_ = std::move(names.functions);
    std::vector<size_t> open;
    for (size_t i = 0; i < declared_.size(); ++i) {
      const char* const obstacle = declared_[i].is_static       ? kIsStatic
                                   : declared_[i].returns_twice ? "it returns twice"
                                                                : "";
      functions_.push_back({{declared_[i].name}, obstacle});
      if (*obstacle == '\0') open.push_back(i);
    }
    if (!TryProbing(open)) {
      if (!Compile(include_, "-c", "probe.o")) FailToCompile();
      Bisect(open);
    }
    std::erase_if(functions_, [](const HeaderFunction& it) { return it.signature.name.empty(); });
    return {std::move(functions_), std::move(names.files)};
  }

 private:
  static constexpr const char* kIsStatic = "it is static, so each file has its own";

  [[noreturn]] void FailToCompile() const {
    throw InputError({"header",
                      {request_.path},
                      "the C compiler cannot read this header; give its flags with --cflags"});
  }

  // These flags follow the user's, and so overrule them.
  bool Compile(const std::string& source, const std::string& step, const char* output) const {
    directory_.Write("header.c", source);
    return directory_.Compile(fmt::format("{} -w -fno-lto -fno-sanitize=all -o {} -x c {} {}",
                                          flags_, directory_.Quoted(output),
                                          directory_.Quoted("header.c"), step));
  }

  bool TryProbing(std::span<const size_t> indices) {
    std::string source = include_ + kProbeHead;
    for (const size_t i : indices)
      source += fmt::format("#undef {1}\nTRAMPC_PROBE_({0}, {1})\n", i, declared_[i].name);
    if (!Compile(source, "-c -g2 -gno-split-dwarf -fno-debug-types-section 2>/dev/null", "probe.o"))
      return false;
    if (indices.empty()) return true;
    const std::string path = directory_.path() / "probe.o";
    const std::map<size_t, Probed> probes = ReadProbes(path);
    if (probes.empty())
      throw UsageError("the C compiler does not make x86-64 objects with these flags");
    const TypeFile types(path);
    for (const size_t i : indices) Describe(i, types, probes.contains(i) ? &probes.at(i) : nullptr);
    return true;
  }

  // Finds the few whose probes the compiler rejects, such as those marked `unavailable`.
  void Bisect(std::span<const size_t> indices) {
    if (indices.size() == 1)
      functions_[indices[0]].obstacle = "the compiler will not take its address";
    if (indices.size() <= 1) return;
    for (const std::span half :
         {indices.first(indices.size() / 2), indices.subspan(indices.size() / 2)}) {
      if (!TryProbing(half)) Bisect(half);
    }
  }

  void Describe(size_t index, const TypeFile& types, const Probed* probed) {
    auto& [signature, obstacle] = functions_[index];
    const DeclaredFunction& declared = declared_[index];
    try {
      const std::optional<Signature> found =
          types.FunctionOfType(fmt::format("trampc_type_{}", index));
      signature = found.value_or(Signature());
      if (!found) return;  // With no name, it is dropped.
    } catch (const InputError& error) {
      obstacle = error.what();
      return;
    }
    signature.name = declared.name;
    if (probed == nullptr || probed->is_local) {
      obstacle = kIsStatic;
      return;
    }
    if (declared.name.find('\\') != std::string::npos)
      signature.name = probed->symbol;  // gcc wrote é as \u00e9.
    if (probed->symbol != signature.name) signature.symbol = probed->symbol;
    for (size_t i = 0; i < signature.args.size() && i < declared.parameters.size(); ++i)
      signature.args[i].name = declared.parameters[i];
    const auto is_too_wide = [&](const AbiValue& value) {
      return 8 * std::ssize(value.classes) > probed->probe.widest_vector;
    };
    if (is_too_wide(signature.result) || std::ranges::any_of(signature.args, is_too_wide))
      obstacle = "it takes a vector that is wider than --cflags allow a register to be";
    const auto is_plain = [](unsigned char c) {
      return std::isalnum(c) != 0 || c == '_' || c == '$' || c >= 0x80;
    };
    // Such as clang's `f.resolver` for target_clones, or a label that names a version.
    if (!std::ranges::all_of(probed->symbol, is_plain)) obstacle = "its symbol is not a plain name";
    if (probed->probe.is_odd != 0 || declared.keeps_registers)
      obstacle = "it does not use the System V calling convention";
  }

  const HeaderRequest& request_;
  const std::string flags_;
  const CompilerDirectory directory_;
  std::string include_;
  std::vector<DeclaredFunction> declared_;
  std::vector<HeaderFunction> functions_;  // For each of those.
};

}  // namespace

Header ReadHeader(const HeaderRequest& request) { return HeaderReader(request).Read(); }

std::vector<std::string> FilesIncludedBy(const std::string& arguments,
                                         const CompilerDirectory& directory) {
  if (!directory.Compile(
          fmt::format("{} -E -o {} 2>/dev/null", arguments, directory.Quoted("source.i"))))
    return {};
  return c_abi::FindHeaderNames(ReadFileUpTo(directory.path() / "source.i", kPreprocessedBytes))
      .files;
}

}  // namespace trampc
