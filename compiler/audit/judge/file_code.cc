#include "compiler/audit/judge/file_code.h"

#include <algorithm>

#include "compiler/audit/binary/holes.h"
#include "compiler/isa/decode.h"

namespace trampc::audit {
namespace {

constexpr size_t kLongestCallee = 20'000;  // In instructions, with all that it calls.

bool Does(const isa::Row* row, isa::Operation operation) {
  return row != nullptr && row->operation == operation;
}

// What `convention` must give up, or ask for, if its callee has this instruction.
void Allow(const isa::Footprint& footprint, Convention& convention) {
  for (const isa::Operand& written : footprint.writes) {
    if (written.is_register()) convention.kept_bytes[written.reg] = 0;
  }
  if (footprint.mnemonic == "syscall") convention.kept_bytes[kRax] = 0;
  if (footprint.changes_x87) convention.kept_bytes[kSt0] = 0;
  const isa::FlagSet written = footprint.flags.writes | footprint.flags.spoils;
  if (written != 0) convention.kept_bytes[kRflags] = 0;
  convention.clears_direction |= ((written | footprint.flags.reads) & isa::kDirection) != 0;
  const auto may_need_alignment = [](const isa::Operand& it) {
    return it.is_memory() && it.width >= 16;
  };
  if (std::ranges::any_of(footprint.reads, may_need_alignment) ||
      std::ranges::any_of(footprint.writes, may_need_alignment))
    convention.stack_alignment = DefaultConvention().stack_alignment;
}

}  // namespace

const MachineCode* FileCode::SectionAt(uint64_t address) {
  const ElfImage& image = *stub_.image;
  const Section* const section = image.SectionAt(address);
  if (section == nullptr || !section->is_code || section->size > UINT32_MAX) return nullptr;
  const auto [known, is_new] = sections_.try_emplace(section->index);
  if (is_new) {
    const std::span<const uint8_t> bytes = image.BytesOf(*section);
    known->second = {{bytes.begin(), bytes.end()}, section->address};
    if (image.is_object()) known->second.holes = ReadHoles(image, *section, known->second);
  }
  return address - section->address < known->second.bytes.size() ? &known->second : nullptr;
}

std::optional<uint64_t> FileCode::Destination(const Reference& reference) {
  const Target target = stub_.book.Resolve(reference.target);
  if (!reference.is_branch || !target.symbol.empty() || SectionAt(target.offset) == nullptr)
    return std::nullopt;
  const Symbol* const symbol = stub_.book.SymbolAt(target.offset);
  if (symbol != nullptr && symbol->kind == Symbol::Kind::kPltEntry) return std::nullopt;
  const std::vector<const Symbol*> named = stub_.book.SymbolsCalled(reference.target.symbol);
  if (std::ranges::any_of(named, &Symbol::is_replaceable)) return std::nullopt;
  return target.offset;
}

const isa::Row* FileCode::RowOf(uint64_t address, const Piece& piece) {
  return piece.is_instruction ? isa::Decode(piece.In(*SectionAt(address))).row : nullptr;
}

FileCode::Pieces FileCode::Walk(uint64_t start, size_t most, uint64_t end,
                                const std::function<bool(uint64_t, bool)>& follows) {
  Pieces pieces;
  for (std::vector<uint64_t> open = {start}; !open.empty() && pieces.size() < most;) {
    const uint64_t address = open.back();
    open.pop_back();
    const MachineCode* const section = SectionAt(address);
    if (section == nullptr || pieces.contains(address)) continue;
    const Piece& piece = pieces[address] =
        ReadPiece(*section, address - section->origin, section->bytes.size());
    const bool is_call = Does(RowOf(address, piece), isa::Operation::kCall);
    for (const Reference& reference : piece.references) {
      const std::optional<uint64_t> to = Destination(reference);
      if (to && follows(*to, is_call)) open.push_back(*to);
    }
    const uint64_t next = address + piece.length;
    const bool stops = (address < end && next >= end) || (is_call && EndsFunction(address, piece));
    if (piece.goes_on && !stops) open.push_back(next);
  }
  return pieces;
}

bool FileCode::EndsFunction(uint64_t address, const Piece& piece) const {
  const Symbol* const function = stub_.book.SymbolAt(address);
  return function != nullptr && function->kind == Symbol::Kind::kFunction &&
         function->address + function->size == address + piece.length;
}

bool FileCode::StaysInSight(uint64_t address, const Piece& piece, const Pieces& pieces) {
  const isa::Row* const row = RowOf(address, piece);
  // Whatever a call that does not return may change, the stub never sees.
  if (Does(row, isa::Operation::kCall) && EndsFunction(address, piece)) return true;
  const auto leads_to_file = [&](const Reference& it) { return Destination(it).has_value(); };
  const bool branches = isa::FootprintOf(piece.In(*SectionAt(address))).jumps &&
                        !Does(row, isa::Operation::kTrap) && !Does(row, isa::Operation::kReturn);
  return piece.is_instruction && (!piece.goes_on || pieces.contains(address + piece.length)) &&
         (!branches || std::ranges::any_of(piece.references, leads_to_file));
}

const FileCode::Callee& FileCode::CalleeAt(uint64_t address) {
  const auto [known, is_new] = callees_.try_emplace(address);
  Callee& callee = known->second;
  if (!is_new) return callee;
  callee.pieces = Walk(address, kLongestCallee, 0, [](uint64_t, bool) { return true; });
  callee.is_whole = callee.pieces.size() < kLongestCallee;
  for (const auto& [at, piece] : callee.pieces)
    callee.is_whole &= StaysInSight(at, piece, callee.pieces);
  return callee;
}

std::optional<Convention> FileCode::ConventionOf(uint64_t address) {
  const Callee& callee = CalleeAt(address);
  if (!callee.is_whole) return std::nullopt;
  Convention convention = DefaultConvention();
  for (const Register id : kScratchRegisters) convention.kept_bytes[id] = 8;
  for (int i = 0; i < kVectorRegisters; ++i) convention.kept_bytes[VectorRegister(i)] = 64;
  for (int i = 0; i < kMaskRegisters; ++i) convention.kept_bytes[MaskRegister(i)] = 8;
  convention.kept_bytes[kSt0] = kX87Width;
  convention.kept_bytes[kRflags] = 8;
  convention.clears_direction = false;
  convention.stack_alignment = 8;
  // A callee-saved register is taken to be restored, if the code at least stores it somewhere.
  std::vector<Register> restored = {kRsp};
  for (const auto& [at, piece] : callee.pieces) {
    const isa::Footprint footprint = isa::FootprintOf(piece.In(*SectionAt(at)));
    Allow(footprint, convention);
    if (std::ranges::none_of(footprint.writes, &isa::Operand::is_memory)) continue;
    for (const isa::Operand& read : footprint.reads) {
      if (read.is_register() && DefaultConvention().keeps(read.reg)) restored.push_back(read.reg);
    }
  }
  for (const Register id : restored) convention.kept_bytes[id] = DefaultConvention().kept_bytes[id];
  return convention;
}

}  // namespace trampc::audit
