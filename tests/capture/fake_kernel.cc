#include "tests/capture/fake_kernel.h"

#include <bpf/btf.h>
#include <elf.h>
#include <fmt/format.h>

#include <nlohmann/json.hpp>

namespace trampc::testing {
namespace {

using Json = FakeKernel::Json;

std::string Bytes(const std::string& hex) {
  std::string bytes;
  for (size_t i = 0; i < hex.size(); i += 2) {
    bytes += static_cast<char>(std::stoi(hex.substr(i, 2), nullptr, 16));
  }
  return bytes;
}

uint64_t FlagBits(const Json& flags) {
  static const std::map<std::string, uint64_t> kBits = {
      {"RESTORE_REGS", 1},  {"CALL_ORIG", 2},         {"SKIP_FRAME", 4},      {"IP_ARG", 8},
      {"ORIG_STACK", 0x20}, {"SHARE_IPMODIFY", 0x40}, {"TAIL_CALL_CTX", 0x80}};
  uint64_t bits = 0;
  for (const Json& flag : flags) bits |= kBits.at(flag.get<std::string>().substr(12));
  return bits;
}

int AddPrototype(btf* types, const Json& function) {
  const int number = btf__add_int(types, "long", 8, BTF_INT_SIGNED);
  const int record = btf__add_typedef(types, "pair_t", btf__add_struct(types, "pair", 16));
  const int prototype = btf__add_func_proto(types, number);
  for (const Json& argument : function["args"]) {
    btf__add_func_param(types, "", argument["struct"] ? record : number);
  }
  return prototype;
}

int AddFunction(btf* types, const Json& function) {
  const std::string name = function["name"];
  return btf__add_func(types, name.c_str(), BTF_FUNC_STATIC, AddPrototype(types, function));
}

}  // namespace

uint64_t Number(const Json& hex) {
  return hex.is_null() ? 0 : std::stoull(hex.get<std::string>(), nullptr, 16);
}

FakeKernel::FakeKernel(const Json& sample, unsigned seed) : FakeImage(seed) {
  DefineTypes(sample);
  AddMachine(sample);
  for (const char* name : {"btf_idr", "prog_idr", "map_idr"}) registries_[name];
  vmlinux_ = New("btf");
  Set(vmlinux_, "btf.kernel_btf", 1);
  vmlinux_id_ = Register("btf_idr", vmlinux_);
  const uint64_t other_map = New("bpf_map");
  Set(other_map, "bpf_map.map_type", Constant("BPF_MAP_TYPE_HASH"));
  Register("map_idr", other_map);

  // Only the next symbol tells where the table ends.
  const size_t buckets = Toss() ? 1024 : 2048;
  bucket_ = NewVariable(two_tables_ ? "trampoline_key_table" : "trampoline_table", 8 * buckets) +
            (Toss() ? 0 : 8 * (buckets - 1));
  WriteNumber(NewVariable("after_the_table", 8), 0xdead);
}

void FakeKernel::DefineTypes(const Json& sample) {
  DefineEnum("bpf_tramp_prog_type",
             {"BPF_TRAMP_FENTRY", "BPF_TRAMP_FEXIT", "BPF_TRAMP_MODIFY_RETURN"}, true);
  DefineEnum("bpf_prog_type",
             {"BPF_PROG_TYPE_TRACING", "BPF_PROG_TYPE_LSM", "BPF_PROG_TYPE_STRUCT_OPS"}, false);
  DefineEnum("bpf_attach_type",
             {"BPF_TRACE_FENTRY", "BPF_TRACE_FEXIT", "BPF_MODIFY_RETURN", "BPF_TRACE_FSESSION",
              "BPF_TRACE_FENTRY_MULTI", "BPF_TRACE_FEXIT_MULTI", "BPF_TRACE_FSESSION_MULTI",
              "BPF_TRACE_ITER"},
             false);
  DefineEnum("bpf_map_type", {"BPF_MAP_TYPE_HASH", "BPF_MAP_TYPE_STRUCT_OPS"}, false);
  DefineEnum("cfi_mode", {"CFI_OFF", "CFI_KCFI", "CFI_FINEIBT"}, false);
  DefineStruct("new_utsname", "sysname:u8[65] release:u8[65] version:u8[65]");
  DefineStruct("uts_namespace", "ns:u64 name:new_utsname");
  DefineStruct("cpuinfo_x86", "family:u8 x86_capability:u32[24]");
  DefineStruct("vdso_image", "data:u64 size:u64");
  DefineStruct("pcpu_hot", "task:u64 call_depth:u64");
  DefineStruct("hlist_head", "first:u64");
  DefineStruct("hlist_node", "pprev:u64 next:u64");
  DefineStruct("xarray", "lock:u32 xa_head:u64");
  DefineStruct("xa_node", "count:u8 shift:u8 slots:u64[64]");
  DefineStruct("idr", "idr_rt:xarray idr_base:u32");
  DefineStruct("btf", "data:u64 data_size:u32 id:u32 base_btf:u64 name:u8[56] kernel_btf:u8");
  DefineStruct("btf_type", "name_off:u32 info:u32");
  DefineStruct("btf_func_model",
               "ret_size:u8 ret_flags:u8 nr_args:u8 arg_size:u8[12] arg_flags:u8[12]");
  DefineStruct("bpf_prog_aux", fmt::format("btf:u64 attach_btf:u64 attach_btf_id:u32 {}",
                                           sleepable_in_aux_ ? "sleepable:u8" : ""));
  DefineStruct("bpf_prog",
               fmt::format("jited:bit call_session_cookie:bit type:bpf_prog_type aux:u64 "
                           "expected_attach_type:bpf_attach_type bpf_func:u64 {}",
                           sleepable_in_aux_ ? "" : "sleepable:bit"));
  uint32_t instructions = SizeOf("bpf_prog");
  for (const Json& list : sample["programs"]) {
    for (const Json& program : list) {
      if (!program["jited"]) instructions = Number(program["insns"]) - Number(program["prog"]);
    }
  }
  AppendMember("bpf_prog", "insnsi", instructions);
  DefineStruct("bpf_link", "id:u32 prog:u64");
  DefineStruct(
      has_nodes_ ? "bpf_tramp_node" : "bpf_tramp_link",
      fmt::format("link:{} tramp_hlist:hlist_node cookie:u64", has_nodes_ ? "u64" : "bpf_link"));
  DefineStruct("bpf_tramp_image",
               records_size_ ? "ref:u64 image:u64 size:u32" : "ref:u64 image:u64");
  DefineStruct("target", "model:btf_func_model addr:u64");
  DefineStruct("mutex", "owner:u64");
  DefineStruct("bpf_trampoline",
               "refcnt:u32 mutex:mutex flags:u32 key:u64 func:target cur_image:u64 "
               "progs_hlist:hlist_head[3] " +
                   table_node_ + ":hlist_node");
  DefineStruct("bpf_map", "id:u32 map_type:bpf_map_type");
  DefineStruct("bpf_struct_ops",
               fmt::format("type:u64 func_models:btf_func_model[4] {}",
                           sample["addresses"]["func_addr"].is_null() ? "" : "cfi_stubs:u64"));
  DefineStruct("bpf_struct_ops_desc", "type_id:u32 st_ops:u64");
  DefineStruct("bpf_struct_ops_value", "state:u32 data:u64[4]");
  DefineStruct("bpf_struct_ops_map",
               fmt::format("map:bpf_map links:u64 kvalue:bpf_struct_ops_value {}:u64 {}",
                           has_descriptor_ ? "st_ops_desc" : "st_ops",
                           link_count_.empty() ? "" : link_count_ + ":u32"));
}

void FakeKernel::AddMachine(const Json& sample) {
  const Json& features = sample["features"];
  const Json& addresses = sample["addresses"];
  const std::string release = sample["kernel"];
  const uint64_t names = NewVariable("init_uts_ns", SizeOf("uts_namespace"));
  Write(names + Offset("uts_namespace.name.release"),
        Toss() ? release + "+deb13-amd64" : release.substr(0, release.rfind('.')) + ".0-50-amd64");
  Write(names + Offset("uts_namespace.name.version"),
        "#1 SMP Debian " + release + "-1 (2026-01-01)");

  const bool has_thunk = !features["return_thunk"].is_null();
  WriteNumber(NewVariable("boot_cpu_data", SizeOf("cpuinfo_x86")) +
                  Offset("cpuinfo_x86.x86_capability") + 44,
              (features["retpoline"] ? 0x1000 : 0) | (has_thunk ? 0x4000 : 0), 4);
  const uint64_t thunk = has_thunk ? Number(addresses["return_thunk"]) : Allocate(8);
  symbols[has_thunk ? features["return_thunk"] : "__x86_return_thunk"] = thunk;
  symbols["a_label_at_the_thunk"] = thunk;
  WriteNumber(NewVariable("x86_return_thunk", 8), thunk);
  WriteNumber(NewVariable("thunks_initialized", 1), features["call_depth_tracking"].get<bool>(), 1);
  if (const uint64_t counter = Number(addresses["call_depth_counter"]); Toss()) {
    symbols["__x86_call_depth"] = counter;
  } else {
    symbols["pcpu_hot"] = counter - Offset("pcpu_hot.call_depth");
  }
  if (features["ibt"]) NewVariable("ibt_save", 8);
  for (const std::string name : {"tramp_enter", "tramp_exit"}) {
    Map((symbols["__bpf_" + name] = Number(addresses[name])) - 16, 32);
  }
  AddVdso(features["sls"]);
}

// Without the hardening the function is still followed by int3, as padding.
void FakeKernel::AddVdso(bool sls) {
  struct Image {
    Elf64_Ehdr header;
    Elf64_Shdr sections[2];
    Elf64_Sym symbol;
    uint8_t code[8];
  };
  const Image image{
      {.e_ident = {ELFMAG0, 'E', 'L', 'F', ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
       .e_shoff = offsetof(Image, sections),
       .e_shentsize = sizeof(Elf64_Shdr),
       .e_shnum = 2},
      {{},
       {.sh_type = SHT_DYNSYM, .sh_offset = offsetof(Image, symbol), .sh_size = sizeof(Elf64_Sym)}},
      {.st_info = STT_FUNC, .st_value = offsetof(Image, code), .st_size = sls ? 4U : 3U},
      {0x31, 0xc0, 0xc3, 0xcc}};
  const uint64_t data = Allocate(sizeof image);
  Write(data, std::string(reinterpret_cast<const char*>(&image), sizeof image));
  const uint64_t vdso =
      NewVariable(Toss() ? "vdso64_image" : "vdso_image_64", SizeOf("vdso_image"));
  Set(vdso, "vdso_image.data", data);
  Set(vdso, "vdso_image.size", sizeof image);
}

// Ids leap, so that the trees that hold them have several levels.
uint64_t FakeKernel::Register(const std::string& registry, uint64_t object) {
  last_id_ += Toss() ? 1 : 4000;
  registries_[registry][last_id_] = object;
  return last_id_;
}

uint64_t FakeKernel::AddNode(const std::map<uint64_t, uint64_t>& entries, uint64_t first,
                             int shift) {
  const auto next = entries.lower_bound(first);
  if (next == entries.end() || next->first >= first + (1U << (shift + 6))) return 0;
  if (shift < 0) return next->second;
  const uint64_t node = New("xa_node");
  Set(node, "xa_node.shift", shift);
  for (uint64_t i = 0; i < 64; ++i) {
    WriteNumber(node + Offset("xa_node.slots") + 8 * i,
                AddNode(entries, first + (i << shift), shift - 6));
  }
  return node + 2;
}

uint64_t FakeKernel::AddKey(const Json& function) {
  constexpr uint64_t kInKernel = 1U << 31;
  if (function["origin"] == "vmlinux") {
    return vmlinux_id_ << 32 | kInKernel | AddFunction(types(), function);
  }
  const bool is_module = function["origin"] == "module";
  btf* own = is_module ? btf__new_empty_split(types()) : btf__new_empty();
  const uint64_t type = AddFunction(own, function);
  const std::string raw = RawBtf(own);
  btf__free(own);
  const uint64_t object = New("btf");
  const uint64_t id = Register("btf_idr", object);
  Set(object, "btf.id", id);
  if (is_module) {
    module_types_ = raw;
    Set(object, "btf.kernel_btf", 1);
    Set(object, "btf.base_btf", vmlinux_);
    Write(object + Offset("btf.name"), "a_module");
    return id << 32 | kInKernel | type;
  }
  const uint64_t data = Allocate(raw.size());
  Write(data, raw);
  Set(object, "btf.data", data);
  Set(object, "btf.data_size", raw.size());
  const uint64_t aux = New("bpf_prog_aux");
  const uint64_t prog = New("bpf_prog");
  Set(aux, "bpf_prog_aux.btf", object);
  Set(prog, "bpf_prog.aux", aux);
  return Register("prog_idr", prog) << 32 | type;
}

void FakeKernel::SetModel(uint64_t model, const Json& function) {
  Set(model, "btf_func_model.ret_size", function["ret"]["size"]);
  Set(model, "btf_func_model.ret_flags", function["ret"]["signed"] ? 2 : 0);
  Set(model, "btf_func_model.nr_args", function["args"].size());
  const bool marks_structs = Toss();
  for (const Json& argument : function["args"]) {
    WriteNumber(model + Offset("btf_func_model.arg_size"), argument["size"], 1);
    WriteNumber(model + Offset("btf_func_model.arg_flags"),
                (argument["signed"] ? 2 : 0) | (argument["struct"] && marks_structs ? 1 : 0), 1);
    ++model;
  }
}

// Returns its `struct bpf_prog_aux`.
uint64_t FakeKernel::AddProgram(const Json& program) {
  static const std::map<std::string, std::string> kAttachTypes = {
      {"fentry", "BPF_TRACE_FENTRY"},
      {"fexit", "BPF_TRACE_FEXIT"},
      {"fsession", "BPF_TRACE_FSESSION"},
      {"fmod_ret", "BPF_MODIFY_RETURN"}};
  const std::string kind = program["kind"];
  const uint64_t prog = Number(program["prog"]);
  const uint64_t aux = New("bpf_prog_aux");
  Set(prog, "bpf_prog.aux", aux);
  Set(prog, "bpf_prog.type",
      Constant(kind == "lsm"          ? "BPF_PROG_TYPE_LSM"
               : kind == "struct_ops" ? "BPF_PROG_TYPE_STRUCT_OPS"
                                      : "BPF_PROG_TYPE_TRACING"));
  if (kAttachTypes.contains(kind)) {
    const char* multi = kind != "fmod_ret" && Toss() ? "_MULTI" : "";
    Set(prog, "bpf_prog.expected_attach_type", Constant(kAttachTypes.at(kind) + multi));
  }
  Set(prog, "bpf_prog.jited", program["jited"].get<bool>());
  Set(prog, "bpf_prog.call_session_cookie", program["session_cookie"].get<bool>());
  Set(prog, "bpf_prog.bpf_func", Number(program["bpf_func"]));
  Set(sleepable_in_aux_ ? aux : prog,
      sleepable_in_aux_ ? "bpf_prog_aux.sleepable" : "bpf_prog.sleepable",
      program["sleepable"].get<bool>());
  const std::string suffix = std::string(program["sleepable"] ? "_sleepable" : "") +
                             (kAttachTypes.contains(kind) ? "_recur" : "");
  symbols["__bpf_prog_enter" + suffix] = Number(program["enter"]);
  symbols["__bpf_prog_exit" + suffix] = Number(program["exit"]);
  for (const char* callee : {"enter", "bpf_func", "exit"}) Map(Number(program[callee]) - 16, 32);
  return aux;
}

uint64_t FakeKernel::AddList(const Json& programs) {
  const std::string type = has_nodes_ ? "bpf_tramp_node" : "bpf_tramp_link";
  uint64_t first = 0;
  for (auto program = programs.rbegin(); program != programs.rend(); ++program) {
    AddProgram(*program);
    const uint64_t entry = New(type);
    const uint64_t link = has_nodes_ ? New("bpf_link") : entry;
    if (has_nodes_) Set(entry, "bpf_tramp_node.link", link);
    Set(link, "bpf_link.prog", Number((*program)["prog"]));
    Set(entry, type + ".cookie", Number((*program)["bpf_cookie"]));
    Set(entry, type + ".tramp_hlist.next", first);
    first = entry + Offset(type + ".tramp_hlist");
  }
  return first;
}

uint64_t FakeKernel::AddTrampoline(const Json& item) {
  const Json& addresses = item["addresses"];
  const uint64_t trampoline = New("bpf_trampoline");
  Set(trampoline, "bpf_trampoline." + table_node_ + ".next", first_in_bucket_);
  WriteNumber(bucket_, first_in_bucket_ = trampoline + Offset("bpf_trampoline." + table_node_));
  Set(trampoline, "bpf_trampoline.key", AddKey(item["function"]));
  Set(trampoline, "bpf_trampoline.flags", FlagBits(item["flags"]));
  Set(trampoline, "bpf_trampoline.func.addr", Number(addresses["func_addr"]));
  SetModel(trampoline + Offset("bpf_trampoline.func.model"), item["function"]);
  for (const auto& [list, index] : {std::pair{"fentry", "BPF_TRAMP_FENTRY"},
                                    {"fexit", "BPF_TRAMP_FEXIT"},
                                    {"fmod_ret", "BPF_TRAMP_MODIFY_RETURN"}}) {
    WriteNumber(trampoline + Offset("bpf_trampoline.progs_hlist") + 8 * Constant(index),
                AddList(item["programs"][list]));
  }
  const uint64_t image = Number(addresses["tramp_image"]);
  Set(trampoline, "bpf_trampoline.cur_image", image);
  Set(image, "bpf_tramp_image.image", Number(addresses["image"]));
  if (records_size_) Set(image, "bpf_tramp_image.size", Bytes(item["bytes"]).size() + 64);
  return trampoline;
}

// The implemented member is the third of its ops struct.
uint64_t FakeKernel::AddStructOps(const Json& item) {
  const std::string name = item["function"]["name"];
  const int pointer = btf__add_ptr(types(), AddPrototype(types(), item["function"]));
  const int ops_type = btf__add_struct(types(), name.substr(0, name.find("__")).c_str(), 32);
  btf__add_field(types(), "first", pointer, 0, 0);
  btf__add_field(types(), "second", pointer, 64, 0);
  btf__add_field(types(), name.substr(name.find("__") + 2).c_str(), pointer, 192, 0);

  const Json& program = item["programs"]["fentry"][0];
  const uint64_t aux = AddProgram(program);
  Set(aux, "bpf_prog_aux.attach_btf", vmlinux_);
  Set(aux, "bpf_prog_aux.attach_btf_id", ops_type);
  Set(Number(program["prog"]), "bpf_prog.expected_attach_type", 2);
  const uint64_t link = New("bpf_link");
  Set(link, "bpf_link.prog", Number(program["prog"]));
  const uint64_t links = Allocate(24);
  WriteNumber(links + (link_count_.empty() ? 16 : 0), link);

  const uint64_t ops = New("bpf_struct_ops");
  const uint64_t type = New("btf_type");
  Set(type, "btf_type.info", BTF_KIND_STRUCT << 24 | 3);
  Set(ops, "bpf_struct_ops.type", type);
  SetModel(ops + Offset("bpf_struct_ops.func_models") + 2 * SizeOf("btf_func_model"),
           item["function"]);
  if (const uint64_t stub = Number(item["addresses"]["func_addr"])) {
    const uint64_t stubs = Allocate(32);
    WriteNumber(stubs + 24, stub);
    Set(ops, "bpf_struct_ops.cfi_stubs", stubs);
  }
  const uint64_t descriptor = New("bpf_struct_ops_desc");
  Set(descriptor, "bpf_struct_ops_desc.st_ops", ops);

  const uint64_t map = New("bpf_struct_ops_map");
  Set(map, "bpf_map.map_type", Constant("BPF_MAP_TYPE_STRUCT_OPS"));
  Set(map, has_descriptor_ ? "bpf_struct_ops_map.st_ops_desc" : "bpf_struct_ops_map.st_ops",
      has_descriptor_ ? descriptor : ops);
  Set(map, "bpf_struct_ops_map.links", links);
  if (!link_count_.empty()) Set(map, "bpf_struct_ops_map." + link_count_, 2);
  WriteNumber(map + Offset("bpf_struct_ops_map.kvalue.data") + 24,
              Number(item["addresses"]["image"]));
  Register("map_idr", map);
  return map;
}

uint64_t FakeKernel::Add(const Json& item) {
  const uint64_t image = Number(item["addresses"]["image"]);
  Map(image, 4096);
  Write(image, Bytes(item["bytes"]) + "\xcc\xcc\xc9\xc3\xcc");
  if (const uint64_t function = Number(item["addresses"]["func_addr"])) {
    Map(function - 16, 48);
    WriteNumber(function,
                !item["function"]["endbr"] ? 0x00441f0f
                : Toss()                   ? 0xfa1e0ff3
                                           : 0xd6401f0f,
                4);
  }
  return item["function"]["origin"] == "struct_ops" ? AddStructOps(item) : AddTrampoline(item);
}

void FakeKernel::Save(const Scratch& root) {
  for (const auto& [name, entries] : registries_) {
    const uint64_t idr = NewVariable(name, SizeOf("idr"));
    Set(idr, "idr.idr_rt.xa_head", AddNode(entries, 0, 12));
  }
  FakeImage::Save(root);
  if (!module_types_.empty()) root.Write("sys/kernel/btf/a_module", module_types_);
}

}  // namespace trampc::testing
