#include "runtime/code/unwind_table.h"

#include <dwarf.h>

#include <cstring>

#include "runtime/base/byte_writer.h"
#include "runtime/base/front.h"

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

void PublishUnwindTable(Range code, std::span<const Placement> placements, CodeMemory& memory) {
  const std::vector<uint8_t> table = BuildUnwindTable(placements);
  const uint64_t index_size = AlignUp(12 + 8 * placements.size(), 8);
  const auto after = [&](uint32_t entry) {
    uint32_t size = 0;
    std::memcpy(&size, &table[entry], sizeof size);
    return entry + sizeof size + size;
  };
  // An .eh_frame_hdr, and then the table.
  const uint64_t index = memory.PlaceData(code, index_size + table.size(), [&](uint64_t address) {
    constexpr uint8_t kStart[] = {1, DW_EH_PE_pcrel | DW_EH_PE_sdata4, DW_EH_PE_udata4,
                                  DW_EH_PE_datarel | DW_EH_PE_sdata4};
    ByteWriter out;
    out.PutBytes(kStart);
    out.Put(static_cast<int32_t>(index_size - sizeof kStart));
    out.Put(static_cast<uint32_t>(placements.size()));
    uint32_t entry = 0;
    for (const Placement& placement : placements) {
      entry = after(entry);
      out.Put(static_cast<int32_t>(placement.address - address));
      out.Put(static_cast<int32_t>(index_size + entry));
    }
    out.Align(8);
    out.PutBytes(table);
    return std::move(out.bytes);
  });
  front->add_unwind_area(new UnwindArea{.code = {.p_type = PT_LOAD,
                                                 .p_flags = PF_R | PF_X,
                                                 .p_vaddr = code.start,
                                                 .p_filesz = code.size(),
                                                 .p_memsz = code.size()},
                                        .index = {.p_type = PT_GNU_EH_FRAME,
                                                  .p_flags = PF_R,
                                                  .p_vaddr = index,
                                                  .p_filesz = index_size,
                                                  .p_memsz = index_size}});
}

}  // namespace trampc::runtime
