// A stub and the code that it runs on into, with a symbol for every other place that they name.
#include <fmt/format.h>

#include <algorithm>

#include "backend_x86/disassemble.h"
#include "compiler/audit/judge/subject.h"
#include "compiler/isa/decode.h"

namespace trampc::audit {

class Subject::Linker {
 public:
  Linker(Subject& subject, const Setting& setting, FileCode& file, bool takes_in_callees)
      : subject_(subject),
        setting_(setting),
        file_(file),
        stub_(file.stub()),
        section_(*file.SectionAt(stub_.code.origin)),
        takes_in_callees_(takes_in_callees) {}

  void Link() {
    FindPieces();
    CopyCode();
    uint32_t end = 0;
    const auto skip_to = [&](uint32_t offset) {
      const Detail gap{.address = stub_.code.origin, .section = &section_};
      if (offset > end) subject_.AddPart(setting_, end, gap, false);
    };
    for (const auto& [address, piece] : pieces_) {
      const uint32_t offset = OffsetOf(address);
      if (offset < end) continue;  // It overlaps another, and a run that comes here says so.
      skip_to(offset);
      AddPiece(address, piece);
      end = offset + piece.length;
    }
    skip_to(subject_.code_.bytes.size());
  }

 private:
  static constexpr size_t kMostPieces = 1 << 17;
  static constexpr size_t kLongestRunCallee = 4000;  // In instructions, with all that it calls.
  static constexpr uint32_t kMostReadCallees = 32;
  static constexpr uint8_t kTrapByte = 0xcc;

  // What is copied of one section.
  struct Stretch {
    uint64_t first = UINT64_MAX;
    uint64_t end = 0;
    uint32_t offset = 0;
  };

  bool IsInStub(uint64_t address) const {
    return address - stub_.code.origin < stub_.code.bytes.size();
  }
  uint32_t OffsetOf(uint64_t address) {
    const Stretch& stretch = stretches_.at(file_.SectionAt(address)->origin);
    return stretch.offset + (address - stretch.first);
  }

  bool Follows(uint64_t to, bool is_call) {
    if (IsInStub(to)) return true;
    if (setting_.is_routine(AddressOutside({"", to}))) return false;
    if (!is_call) return true;
    const bool is_run = takes_in_callees_ && file_.CalleeAt(to).pieces.size() <= kLongestRunCallee;
    subject_.has_callees_ |= is_run;
    return is_run;
  }

  void FindPieces() {
    const uint64_t start = stub_.code.origin + setting_.entry;
    const uint64_t end = stub_.code.origin + stub_.code.bytes.size();
    pieces_ = file_.Walk(start, kMostPieces, end,
                         [&](uint64_t to, bool is_call) { return Follows(to, is_call); });
    // What the stub's size cuts in two is no instruction.
    std::erase_if(pieces_, [&](const auto& it) {
      return it.first < end && it.first + it.second.length > end;
    });
    // An indirect jump may reach the rest.
    for (uint64_t at = start; at < end; at += pieces_[at].length) {
      const auto next = pieces_.lower_bound(at);
      if (next != pieces_.end() && next->first == at) continue;
      const uint64_t limit = next != pieces_.end() ? std::min(next->first, end) : end;
      pieces_[at] = ReadPiece(section_, at - section_.origin, limit - section_.origin);
    }
  }

  void CopyCode() {
    const auto cover = [&](uint64_t address, uint64_t size) {
      Stretch& stretch = stretches_[file_.SectionAt(address)->origin];
      stretch.first = std::min(stretch.first, address);
      stretch.end = std::max(stretch.end, address + size);
    };
    cover(stub_.code.origin, stub_.code.bytes.size());
    for (const auto& [address, piece] : pieces_) cover(address, piece.length);
    std::vector<uint8_t>& bytes = subject_.code_.bytes;
    for (auto& [origin, stretch] : stretches_) {
      // So that one section does not seem to run on into the next.
      if (!bytes.empty()) bytes.push_back(kTrapByte);
      stretch.offset = bytes.size();
      const auto own = std::span(file_.SectionAt(origin)->bytes)
                           .subspan(stretch.first - origin, stretch.end - stretch.first);
      bytes.insert(bytes.end(), own.begin(), own.end());
    }
    subject_.begin_ = OffsetOf(stub_.code.origin);
  }

  // Of a place's names, the one that the case knows comes first.
  machine::Address AddressOutside(const Target& target) {
    Symbols& symbols = setting_.symbols;
    const auto offset = static_cast<int64_t>(target.offset);
    if (!target.symbol.empty()) return {symbols.IdOf(target.symbol), offset};
    const Symbol* const best = stub_.book.SymbolAt(target.offset);
    const std::vector<Symbol>& all = stub_.book.symbols();
    for (const Symbol* it = best;
         it != nullptr && it != all.data() + all.size() && it->address == best->address; ++it) {
      if (const uint32_t id = symbols.OfCase(LinkableName(*it)); id != 0)
        return {id, static_cast<int64_t>(target.offset - it->address)};
    }
    if (stub_.is_linked && setting_.is_given_address(target.offset)) return {0, offset};
    if (best == nullptr) return {symbols.IdOf(fmt::format("{:#x}", target.offset))};
    return {symbols.IdOf(LinkableName(*best)), static_cast<int64_t>(target.offset - best->address)};
  }

  // Nothing unless the place is in the code that is run.
  std::optional<uint32_t> OffsetInside(const Reference& reference, bool is_call) {
    const Target target = stub_.book.Resolve(reference.target);
    const uint64_t to = target.offset;
    if (!target.symbol.empty() || reference.reach == Reach::kGot) return std::nullopt;
    const bool is_at_end =
        !is_call && to == stub_.code.origin + stub_.code.bytes.size() && !stub_.code.ends_at_symbol;
    const bool is_followed =
        file_.Destination(reference) && pieces_.contains(to) && Follows(to, is_call);
    if (IsInStub(to) || is_at_end) return subject_.begin_ + (to - stub_.code.origin);
    return is_followed ? std::optional(OffsetOf(to)) : std::nullopt;
  }

  void Relocate(uint32_t field, Relocation::Kind kind, machine::Address to, uint32_t end) {
    Relocation relocation{field, kind, to.symbol};
    relocation.addend = to.Plus(relocation.is_relative() ? int64_t{field} - end : 0).number;
    subject_.relocations_.push_back(relocation);
  }

  // Of a relocation that no spec can make, such as one for a thread's variable, only its name is
  // known. If it fills no operand, a run that comes here says so.
  void AddOpaque(uint32_t offset, const Piece& piece, const Reference& reference,
                 const Disassembled& found) {
    using enum Relocation::Kind;
    const bool is_relative =
        found.displacement.is_relative && found.displacement.offset == reference.field;
    const std::string name = stub_.book.Describe(reference.target) + "@" + reference.hole->type;
    Relocate(offset + reference.field,
             reference.size == 8 ? kAbsolute64
             : is_relative       ? kRelative32
                                 : kAbsolute32,
             {setting_.symbols.IdOf(name)}, offset + piece.length);
  }

  // Where addresses are fixed, a plain number may be one that the contract knows by its name.
  void AddNamedNumbers(uint32_t offset, const Disassembled& found) {
    for (const NumberField* field : {&found.displacement, &found.immediate}) {
      const auto number = static_cast<uint64_t>(field->value);
      if (field->is_relative || field->size < 4 || stub_.image->SectionAt(number) == nullptr)
        continue;
      const machine::Address address = AddressOutside({"", number});
      if (!setting_.symbols.is_of_case(address.symbol)) continue;
      Relocate(offset + field->offset,
               field->size == 8 ? Relocation::Kind::kAbsolute64 : Relocation::Kind::kAbsolute32,
               address, 0);
    }
  }

  std::optional<uint32_t> ReadCalleeAt(const Reference& reference) {
    const std::optional<uint64_t> to = file_.Destination(reference);
    if (!to) return std::nullopt;
    if (const auto known = read_.find(*to); known != read_.end()) return known->second;
    std::optional<uint32_t>& index = read_[*to];
    const std::optional<Convention> convention = file_.ConventionOf(*to);
    if (!convention || subject_.read_callees_.size() == kMostReadCallees) return std::nullopt;
    index = subject_.read_callees_.size();
    subject_.read_callees_.push_back({stub_.book.Describe({"", *to}), *convention});
    return index;
  }

  void AddPiece(uint64_t address, const Piece& piece) {
    using enum Relocation::Kind;
    const uint32_t offset = OffsetOf(address);
    const MachineCode* const section = file_.SectionAt(address);
    const Disassembled found = DisassembleFirst(piece.In(*section), 0);
    const isa::Row* const row = isa::Decode(piece.In(*section)).row;
    const bool is_call = row != nullptr && row->operation == isa::Operation::kCall;
    const size_t first_relocation = subject_.relocations_.size();
    Detail detail{piece.length, address, section,
                  is_call && !IsInStub(address) && file_.EndsFunction(address, piece)};
    bool leaves = false;
    for (const Reference& reference : piece.references) {
      if (reference.reach == Reach::kOther) {
        AddOpaque(offset, piece, reference, found);
        continue;
      }
      const std::optional<uint32_t> inside = OffsetInside(reference, is_call);
      const Symbol* const slot = inside || !reference.target.symbol.empty()
                                     ? nullptr
                                     : stub_.book.SymbolAt(reference.target.offset);
      const bool is_got_slot = slot != nullptr && slot->kind == Symbol::Kind::kGotSlot &&
                               setting_.symbols.OfCase(LinkableName(*slot)) == 0;
      const machine::Address to = inside        ? subject_.origin_.Plus(*inside)
                                  : is_got_slot ? AddressOutside({slot->name})
                                                : AddressOutside(reference.target);
      if (reference.is_branch) {
        detail.target = to;
        leaves = !inside;
        if (leaves && !setting_.is_routine(to)) detail.callee = ReadCalleeAt(reference);
      }
      if (reference.size < 4) continue;
      Relocate(offset + reference.field,
               is_got_slot || reference.reach == Reach::kGot ? kGot32
               : reference.reach == Reach::kRelative         ? kRelative32
               : reference.size == 8                         ? kAbsolute64
                                                             : kAbsolute32,
               to, offset + piece.length);
    }
    if (stub_.has_fixed_addresses && piece.is_instruction) AddNamedNumbers(offset, found);
    std::ranges::sort(std::span(subject_.relocations_).subspan(first_relocation), {},
                      &Relocation::offset);
    subject_.AddPart(setting_, offset, detail, leaves);
  }

  Subject& subject_;
  const Setting& setting_;
  FileCode& file_;
  const Stub& stub_;
  const MachineCode& section_;
  bool takes_in_callees_;
  FileCode::Pieces pieces_;
  std::map<uint64_t, Stretch> stretches_;  // By the address of the section.
  std::map<uint64_t, std::optional<uint32_t>> read_;
};

Subject::Subject(const Setting& setting, FileCode& file, bool takes_in_callees)
    : stub_(&file.stub()), size_(stub_->code.bytes.size()), entry_(setting.entry) {
  Linker(*this, setting, file, takes_in_callees).Link();
}

}  // namespace trampc::audit
