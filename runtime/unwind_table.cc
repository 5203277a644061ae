#include "runtime/unwind_table.h"

#include <dwarf.h>

#include <algorithm>

#include "runtime/byte_writer.h"

extern "C" void __register_frame(void* table);  // NOLINT(bugprone-reserved-identifier)

namespace trampc::runtime {

std::vector<uint8_t> BuildUnwindTable(std::span<const Placement> placements) {
  constexpr uint8_t kRsp = 7, kReturnAddress = 16, kMinusEight = 0x78;
  // Version 1, no augmentation, the alignment factors, and the state at a function's entry.
  constexpr uint8_t kCommon[] = {
      1, 0, 1, kMinusEight, kReturnAddress, DW_CFA_def_cfa, kRsp, 8, DW_CFA_offset | kReturnAddress,
      1};
  ByteWriter out;
  const auto entry = [&](uint32_t id, const auto& put_body) {
    const size_t start = out.size();
    out.Put(uint32_t{0});
    out.Put(id);
    put_body();
    out.Align(8);
    out.PutAt(start, static_cast<uint32_t>(out.size() - start - sizeof(uint32_t)));
  };
  entry(0, [&] { out.PutBytes(kCommon); });
  for (const Placement& placement : placements) {
    entry(out.size() + sizeof(uint32_t), [&] {
      out.Put(placement.address);
      out.Put(uint64_t{placement.shape->code.size()});
      out.PutBytes(placement.shape->call_frame);
    });
  }
  out.Put(uint32_t{0});
  out.bytes.shrink_to_fit();
  return std::move(out.bytes);
}

Unwinders::Unwinders() : unwinders_{{nullptr, __register_frame}} {}

void Unwinders::Register(std::vector<uint8_t> table) {
  void* start = tables_.emplace_back(std::move(table)).data();
  for (const Unwinder& unwinder : unwinders_) unwinder.register_frame(start);
}

void Unwinders::AddModule(Module& module) {
  // A private copy is a local symbol, so a stripped file has none to offer.
  if (module.file == nullptr || module.file->IsStripped()) return;
  for (const ElfFunction& function : Named(module.file->Functions(), "__register_frame")) {
    auto* register_frame = At<void(void*)>(module.base + function.address);
    if (std::ranges::count(unwinders_, register_frame, &Unwinder::register_frame) != 0) continue;
    unwinders_.push_back({&module, register_frame});
    for (std::vector<uint8_t>& table : tables_) register_frame(table.data());
  }
}

void Unwinders::RemoveModule(const Module& module) {
  std::erase_if(unwinders_, [&](const Unwinder& unwinder) { return unwinder.module == &module; });
}

}  // namespace trampc::runtime
