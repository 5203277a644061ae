#include "compiler/abi/dwarf_open.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <unistd.h>

#include <cstring>
#include <list>
#include <utility>

#include "compiler/abi/classify.h"
#include "compiler/abi/debug_file.h"
#include "compiler/abi/debug_info.h"
#include "compiler/source/text.h"

namespace trampc::c_abi {
namespace {

// In the order in which they may be destroyed, from last to first.
struct OpenFiles {
  std::list<ElfHandle> shared_files;
  std::list<std::unique_ptr<Dwarf, int (*)(Dwarf*)>> shared_dwarf;
  std::unique_ptr<Dwfl, void (*)(Dwfl*)> dwfl{nullptr, dwfl_end};
};

// libdwfl's own search may go to the network, so it gets only the path that was left for it, once.
int OpenGivenDebugFile(Dwfl_Module*, void** given, const char*, Dwarf_Addr, const char*,
                       const char*, GElf_Word, char** name) {
  const auto* const path = static_cast<const char*>(std::exchange(*given, nullptr));
  if (path == nullptr) return -1;
  *name = strdup(path);
  const int file = open(path, O_RDONLY | O_CLOEXEC);
  // libdwfl keeps it open, and a hooked program must get the numbers that it always got.
  constexpr int kOutOfTheWay = 900;
  const int moved = fcntl(file, F_DUPFD_CLOEXEC, kOutOfTheWay);
  if (moved < 0) return file;
  close(file);
  return moved;
}

constexpr Dwfl_Callbacks kCallbacks = {.find_debuginfo = OpenGivenDebugFile,
                                       .section_address = dwfl_offline_section_address};

// libdw would pass over such a section, and then call the DWARF missing or damaged.
void RequireKnownCompression(Elf* elf) {
  for (Elf_Scn* section = nullptr; (section = elf_nextscn(elf, section)) != nullptr;) {
    GElf_Chdr header;
    if (gelf_getchdr(section, &header) == nullptr || header.ch_type == ELFCOMPRESS_ZLIB ||
        elf_compress(section, 0, 0) >= 0)
      continue;
    throw Refusal(
        "its DWARF is compressed in a way, such as zstd, that this libelf cannot read; "
        "`objcopy --decompress-debug-sections` mends that");
  }
}

void AddSharedDwarf(Dwarf* dwarf, const std::string& path, OpenFiles& files) {
  const char* name = nullptr;
  const void* id = nullptr;
  const ssize_t size = dwelf_dwarf_gnu_debugaltlink(dwarf, &name, &id);
  if (size <= 0) return;
  Elf* const elf =
      files.shared_files
          .emplace_back(MapElf(FindSharedDebugFile(
              {static_cast<const unsigned char*>(id), static_cast<size_t>(size)}, name, path)))
          .get();
  if (elf == nullptr)
    throw Refusal("dwz moved part of its DWARF to `" + Clip(name) +
                  "`, which is missing or from another build");
  RequireKnownCompression(elf);
  Dwarf* const shared = dwarf_begin_elf(elf, DWARF_C_READ, nullptr);
  if (shared == nullptr) throw Refusal("`" + Clip(name) + "` cannot be read: " + dwarf_errmsg(-1));
  dwarf_setalt(dwarf, files.shared_dwarf.emplace_back(shared, dwarf_end).get());
}

}  // namespace

std::vector<DwarfModule> OpenDwarfModules(const std::string& path, const std::string& debug_path) {
  const auto files = std::make_shared<OpenFiles>();
  files->dwfl.reset(dwfl_begin(&kCallbacks));
  // libdwfl, unlike plain libdw, applies the relocations of an object file.
  if (dwfl_report_offline(files->dwfl.get(), "types", path.c_str(), -1) == nullptr)
    throw Refusal(dwfl_errmsg(-1));
  dwfl_report_end(files->dwfl.get(), nullptr, nullptr);
  std::vector<Dwfl_Module*> all;
  const auto collect = [](Dwfl_Module* module, void**, const char*, Dwarf_Addr, void* list) -> int {
    static_cast<std::vector<Dwfl_Module*>*>(list)->push_back(module);
    return DWARF_CB_OK;
  };
  dwfl_getmodules(files->dwfl.get(), collect, &all, 0);

  std::vector<DwarfModule> opened;
  for (Dwfl_Module* module : all) {
    DwarfModule one{files, module};
    GElf_Ehdr header;
    Elf* const elf = dwfl_module_getelf(module, &one.bias);
    if (gelf_getehdr(elf, &header) == nullptr) throw Refusal("it is damaged");
    if (header.e_machine != EM_X86_64 || header.e_ident[EI_CLASS] != ELFCLASS64)
      throw Refusal("it is not for x86-64");
    if (debug_path.empty()) {
      if (!HasDwarf(elf)) continue;
      RequireKnownCompression(elf);
    } else {
      RequireKnownCompression(MapElf(debug_path).get());
      void** given = nullptr;
      dwfl_module_info(module, &given, nullptr, nullptr, nullptr, nullptr, nullptr, nullptr);
      *given = const_cast<char*>(debug_path.c_str());
    }
    one.dwarf = dwfl_module_getdwarf(module, &one.bias);
    if (one.dwarf == nullptr) throw Refusal(dwfl_errmsg(-1));
    AddSharedDwarf(one.dwarf, debug_path.empty() ? path : debug_path, *files);
    opened.push_back(one);
  }
  if (opened.empty()) throw Refusal("no member has DWARF; build them with -g");
  return opened;
}

}  // namespace trampc::c_abi
