/*
 * Part of every interposer: finds the definition that a function would have had without it.
 *
 * dlsym would not do. It may call malloc and free, it clears what dlerror has to say, and it misses
 * a library that came with a plug-in. This reads the loader's own tables. It needs no constructor,
 * and leaves errno alone.
 */
#define _GNU_SOURCE
#include <link.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/syscall.h>

#define HIDDEN __attribute__((visibility("hidden")))

/* The linker puts these around the words in which the interposer keeps what was found. */
extern HIDDEN void* __start_trampc_next[];
extern HIDDEN void* __stop_trampc_next[];

enum { kHiddenVersion = 0x8000 };

struct tables {
  const Elf64_Sym* symbols;
  const char* strings;
  const uint32_t* gnu_hash;
  const uint32_t* hash;
  const Elf64_Half* versions;
  const Elf64_Verdef* definitions;
};

struct search {
  const char* name;
  const char* version; /* Empty for the default one. */
  bool is_past_this_file;
  uintptr_t address;
  bool is_indirect;
};

static bool is_same(const char* a, const char* b) {
  for (; *a != 0 && *a == *b; ++a) ++b;
  return *a == *b;
}

static void read_tables(const Elf64_Dyn* entry, uintptr_t base, struct tables* tables) {
  for (; entry->d_tag != DT_NULL; ++entry) {
    /* Only some loaders add the base to these, and only for some files. */
    const uintptr_t value = entry->d_un.d_ptr;
    const void* const table = (const void*)(value < base ? base + value : value);
    if (entry->d_tag == DT_SYMTAB) tables->symbols = table;
    if (entry->d_tag == DT_STRTAB) tables->strings = table;
    if (entry->d_tag == DT_GNU_HASH) tables->gnu_hash = table;
    if (entry->d_tag == DT_HASH) tables->hash = table;
    if (entry->d_tag == DT_VERSYM) tables->versions = table;
    if (entry->d_tag == DT_VERDEF) tables->definitions = table;
  }
}

/* As for the loader, a definition with no version serves for any. */
static bool has_version(const struct tables* tables, uint32_t index, const char* wanted) {
  const unsigned version = tables->versions != NULL ? tables->versions[index] : VER_NDX_GLOBAL;
  if (*wanted == 0 || (version & ~kHiddenVersion) <= VER_NDX_GLOBAL)
    return !(version & kHiddenVersion);
  for (const Elf64_Verdef* it = tables->definitions; it != NULL;) {
    const Elf64_Verdaux* const name = (const void*)((const char*)it + it->vd_aux);
    if (it->vd_ndx == (version & ~kHiddenVersion))
      return is_same(tables->strings + name->vda_name, wanted);
    it = it->vd_next != 0 ? (const void*)((const char*)it + it->vd_next) : NULL;
  }
  return false;
}

static bool is_wanted(const struct tables* tables, uint32_t index, const struct search* search) {
  const Elf64_Sym* const symbol = &tables->symbols[index];
  return symbol->st_shndx != SHN_UNDEF && ELF64_ST_BIND(symbol->st_info) != STB_LOCAL &&
         is_same(tables->strings + symbol->st_name, search->name) &&
         has_version(tables, index, search->version);
}

/* The symbol's index, or 0. */
static uint32_t look_up(const struct tables* tables, const struct search* search) {
  if (tables->gnu_hash == NULL) {
    for (uint32_t i = 1; tables->hash != NULL && i < tables->hash[1]; ++i) {
      if (is_wanted(tables, i, search)) return i;
    }
    return 0;
  }
  uint32_t hash = 5381;
  for (const char* at = search->name; *at != 0; ++at) hash = hash * 33 + (unsigned char)*at;
  const uint32_t bucket_count = tables->gnu_hash[0];
  const uint32_t first_hashed = tables->gnu_hash[1];
  const uint32_t* const buckets = tables->gnu_hash + 4 + 2 * tables->gnu_hash[2];
  for (uint32_t i = bucket_count != 0 ? buckets[hash % bucket_count] : 0; i != 0; ++i) {
    const uint32_t other = buckets[bucket_count + i - first_hashed];
    if ((other | 1) == (hash | 1) && is_wanted(tables, i, search)) return i;
    if (other & 1) break; /* It is the last of its bucket. */
  }
  return 0;
}

static bool search_file(const Elf64_Dyn* dynamic, uintptr_t base, struct search* search) {
  struct tables tables = {NULL, NULL, NULL, NULL, NULL, NULL};
  if (search->is_past_this_file) read_tables(dynamic, base, &tables);
  if (dynamic == _DYNAMIC) search->is_past_this_file = true;
  const uint32_t index = look_up(&tables, search);
  if (index == 0) return false;
  search->address = base + tables.symbols[index].st_value;
  search->is_indirect = ELF64_ST_TYPE(tables.symbols[index].st_info) == STT_GNU_IFUNC;
  return true;
}

/*
 * The files up to the loader itself, the C library among them, are never unloaded. So they need no
 * lock, which the child of a fork may find taken for good.
 */
static bool search_first_files(struct search* search) {
  for (const struct link_map* file = _r_debug.r_map; file != NULL; file = file->l_next) {
    if (file->l_ld != NULL && search_file(file->l_ld, file->l_addr, search)) return true;
    if (file->l_addr == _r_debug.r_ldbase) break;
  }
  search->is_past_this_file = false;
  return false;
}

static int search_any_file(struct dl_phdr_info* file, size_t size, void* search) {
  (void)size;
  for (const Elf64_Phdr* part = file->dlpi_phdr; part < file->dlpi_phdr + file->dlpi_phnum;
       ++part) {
    if (part->p_type == PT_DYNAMIC)
      return search_file((const void*)(file->dlpi_addr + part->p_vaddr), file->dlpi_addr, search);
  }
  return 0;
}

/* The C library's own functions may be the ones that cannot be found. */
static void call_kernel(long number, long first, const char* second, long third) {
  __asm__ volatile("syscall"
                   : "+a"(number)
                   : "D"(first), "S"(second), "d"(third)
                   : "rcx", "r11", "memory");
}

static const char* past_end_of(const char* text) {
  while (*text++ != 0) {
  }
  return text;
}

static void complain(const char* text) {
  call_kernel(SYS_write, 2, text, past_end_of(text) - 1 - text);
}

/* `name` is followed by its version. As the loader does, it ends a program that lacks the symbol.
 */
HIDDEN void* trampc_find_next(void** kept, const char* name) {
  struct search search = {name, past_end_of(name), false, 0, false};
  if (!search_first_files(&search) && dl_iterate_phdr(search_any_file, &search) == 0) {
    complain("trampc: no library after the interposer defines ");
    complain(name);
    complain("\n");
    call_kernel(SYS_exit_group, 127, NULL, 0);
  }
  void* const found =
      search.is_indirect ? ((void* (*)(void))search.address)() : (void*)search.address;
  __atomic_store_n(kept, found, __ATOMIC_RELEASE);
  return found;
}

/* A library that is unloaded may come back elsewhere, so all that was found is forgotten. */
__attribute__((weak)) int dlclose(void* handle) {
  void* next;
  const int status = ((int (*)(void*))trampc_find_next(&next, "dlclose\0"))(handle);
  for (void** kept = __start_trampc_next; kept < __stop_trampc_next; ++kept)
    __atomic_store_n(kept, NULL, __ATOMIC_RELAXED);
  return status;
}
