#include "runtime/engine/batch.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "runtime/base/failure.h"
#include "runtime/base/front.h"
#include "runtime/code/hook_effects.h"
#include "runtime/code/spoiled_registers.h"
#include "runtime/engine/chooser.h"
#include "runtime/find/exits.h"

namespace trampc::runtime {
namespace {

void RemoveLastHook(Cell& cell) {
  cell.site->hooks.pop_back();
  cell.link->cells.pop_back();
  cell.link = nullptr;
}

bool IsFull(const Site& site) {
  constexpr size_t kMostHooks = 38;  // As in the specs.
  return site.hooks.size() >= kMostHooks;
}

void RequireNoReason(const char* why_no_exit) {
  if (why_no_exit != nullptr)
    throw Failure(TRAMP_REFUSED, fmt::format("{}, so it can have fentry hooks only", why_no_exit));
}

// A word of data keeps whatever other function the program has put there.
void RedirectSlot(const Site& site, const GotSlot& slot, uint64_t target, TextPatch& patch) {
  if (!slot.is_data) return patch.SetWord(*slot.module, slot.address, target);
  const uint64_t now = __atomic_load_n(At<uint64_t>(slot.address), __ATOMIC_RELAXED);
  const Image* image = site.images;
  while (image != nullptr && image->address != now) image = image->next_of_site;
  if (image != nullptr || now == slot.original || now == site.body())
    patch.ReplaceWord(*slot.module, slot.address, now, target);
}

bool StaysPatched(const Site& site) {
  return site.is_redirected && !site.entry.can_be_taken_back() && *front->is_single_threaded == 0;
}

// `image` is 0 if the site has no hooks.
void RedirectSite(const Site& site, uint64_t image, TextPatch& patch) {
  if (image == 0 && StaysPatched(site)) image = site.moved_code;
  if (site.entry.style == Entry::Style::kPun && image != 0) Landings::Aim(site.entry.relay, image);
  if (!site.is_imported()) Redirect(*site.module, site.entry, image, patch);
  const bool must_pass_entry = site.routine != nullptr && !site.routine->hooks.empty();
  for (const GotSlot& slot : site.slots)
    RedirectSlot(site, slot,
                 image != 0        ? image
                 : must_pass_entry ? site.body()
                                   : slot.original,
                 patch);
}

std::string BecauseOf(const Match& match, const Failure& failure) {
  return fmt::format(" in {}: {}", match.module->name, failure.what());
}

[[noreturn]] void Refuse(const Match& match, const Failure& failure) {
  throw Failure(failure.status(),
                "cannot hook " + QuoteSymbol(match.name) + BecauseOf(match, failure));
}

}  // namespace

Batch::~Batch() {
  std::for_each(cells_.rbegin(), cells_.rend(), [](Cell* cell) { RemoveLastHook(*cell); });
}

const tramp_link::ReadHook& Batch::Read(tramp_link& link, uint64_t hook) {
  const auto own = std::ranges::find(link.read_hooks, hook, &tramp_link::ReadHook::address);
  if (own != link.read_hooks.end()) return *own;
  tramp_link::ReadHook& read = read_hooks_[hook];
  if (read.address == 0) {
    read = {hook, AnalyzeHook(hook, tables_.modules.Containing(hook))};
    if (std::optional<CopiedHook> copy = CopyHook(hook))
      read.copy = &*tables_.copies.insert(*std::move(copy)).first;
  }
  return link.read_hooks.emplace_back(read);
}

// A program may have the front linked into it. A trampoline there would call itself for ever.
void Batch::RequireOutsideFront(const Match& match) {
  if (!match.module->range.Contains(AddressOf(front->admit))) return;
  static const auto& code = *new std::set<uint64_t>([] {
    std::set<uint64_t> all;
    for (auto* routine : {front->admit, front->admit_exit, front->park_x87, front->unpark_x87})
      all.merge(CodeReachedFrom(AddressOf(routine)).value_or(std::set{AddressOf(routine)}));
    return all;
  }());
  if (code.contains(match.address)) throw Failure(TRAMP_REFUSED, "trampolines call it");
}

Site& Batch::ObtainSite(const Match& match) {
  Site& site = tables_.sites.Obtain(*match.module, match.name, match.address, match.entry);
  for (const GotSlot& slot : match.slots) {
    if (std::ranges::count(site.slots, slot.address, &GotSlot::address) != 0) continue;
    site.slots.push_back(slot);
    if (!site.hooks.empty()) sites_.push_back(&site);
  }
  return site;
}

void Batch::AddCell(Site& site, std::string_view name, const Cell& wanted) {
  Cell& cell = tables_.sites.ObtainCell(site, name, wanted);
  cell.link = wanted.link;
  cell.run_ctx.cookie = wanted.run_ctx.cookie;
  cell.miss_counter = wanted.miss_counter;
  cell.takes_every_name = wanted.takes_every_name;
  cell.link->cells.push_back(&cell);
  site.hooks.push_back(&cell);
  try {
    tables_.images.RequireShapes(site);
  } catch (...) {
    RemoveLastHook(cell);
    throw;
  }
  cells_.push_back(&cell);
  sites_.push_back(&site);
}

void Batch::AddRaw(Site& site, const Match& match, Cell wanted) {
  if (wanted.kind == TRAMP_FEXIT || wanted.kind == TRAMP_FSESSION)
    RequireNoReason(WhyNoExit(*match.module, match.name, match.address));
  wanted.passing = tables_.signatures.Raw(match);
  AddCell(site, match.name, wanted);
}

void Batch::AddTyped(Site& site, const Match& match, Cell wanted) {
  // Every hook but an fentry keeps the trampoline's frame between the caller and the function.
  // A library's export must expect that, since any other file may interpose it.
  if (wanted.kind != TRAMP_FENTRY && !site.entry.is_built_in()) {
    const bool is_private = match.has_entry() && (match.module->is_main || match.takes_every_name);
    RequireNoReason(is_private ? WhyNoExit(*match.module, match.name, match.address, false)
                               : WhyNoExitByName(match.name));
  }
  const auto typed =
      std::ranges::find_if(site.hooks, [](const Cell* it) { return !it->passing->is_raw; });
  const Passing* in_use = typed != site.hooks.end() ? (*typed)->passing : nullptr;
  const uint8_t hidden_words = match.spelling != nullptr ? match.spelling->extras : 0;
  const Signature* given = wanted.link->signature;
  const bool is_settled =
      given == nullptr && in_use != nullptr && in_use->hidden_words == hidden_words;
  const Passing* found = is_settled ? in_use : tables_.signatures.Find(match, given);
  if (in_use != nullptr && !PassesAlike(*found, *in_use))
    throw Failure(TRAMP_REFUSED, "it is already hooked with another prototype");
  wanted.passing = in_use != nullptr ? in_use : found;
  AddCell(site, match.name, wanted);
}

void Batch::AddHook(tramp_link& link, const Match& match) {
  if (match.sole_copy != nullptr && link.choose == nullptr && link.choice.kind == TRAMP_FENTRY &&
      Read(link, AddressOf(link.choice.hook)).effects.used_words == 0)
    return AddHook(link, tables_.finder().EnterCopy(match));
  if (!match.refusal.empty()) throw Failure(TRAMP_REFUSED, match.refusal);
  RequireOutsideFront(match);
  Site& site = ObtainSite(match);
  if (std::ranges::count(site.hooks, &link, &Cell::link) != 0) return;
  const tramp_choice choice =
      link.choose != nullptr ? Choose(link, match, tables_.signatures) : link.choice;
  if (choice.hook == nullptr) return;

  const tramp_link::ReadHook& hook = Read(link, AddressOf(choice.hook));
  const Cell wanted{.run_ctx = {.cookie = choice.cookie},
                    .miss_counter = choice.misses,
                    .hook = hook.address,
                    .copy = hook.copy,
                    .link = &link,
                    .kind = choice.kind,
                    .effects = hook.effects,
                    .takes_every_name = match.takes_every_name};
  if ((choice.flags & TRAMP_RAW) != 0) {
    AddRaw(site, match, wanted);
  } else {
    try {
      AddTyped(site, match, wanted);
    } catch (const Failure& failure) {
      // A hook that reads no argument or result cannot misread the registers.
      if (hook.effects.used_words != 0 || IsFull(site) || choice.kind == TRAMP_FMOD_RET ||
          link.signature != nullptr || failure.status() != TRAMP_REFUSED)
        throw;
      AddRaw(site, match, wanted);
    }
  }
  if (match.why_no_entry.empty()) return;
  tables_.warnings.Add("calls of ", match.name,
                       fmt::format(" from within {} or through dlsym go unseen: {}",
                                   match.module->name, match.why_no_entry));
}

size_t Batch::Add(tramp_link& link, std::span<const Match> matches, bool must) {
  std::set<uint64_t> added;
  std::vector<std::pair<const Match*, Failure>> refused;
  for (const Match& match : matches) {
    try {
      if (!match.yields_to.empty()) {
        yielding_.emplace_back(&link, match);
      } else {
        AddHook(link, match);
      }
      added.insert(match.address);
    } catch (const Failure& failure) {
      refused.emplace_back(&match, failure);
    }
  }
  for (const auto& [match, failure] : refused) {
    if (match->has_entry() && added.contains(match->address)) continue;  // Under another name.
    // Neither an overload stands in the way of the rest, nor a library's function of the same name.
    const bool is_in_library = !match->module->is_main;
    const bool is_bystander =
        !added.empty() &&
        (!match->is_literal ||
         (is_in_library &&
          (matches[0].module->is_main || (match->callers.empty() && !match->entry.is_built_in()))));
    if (must && !is_bystander) Refuse(*match, failure);
    tables_.warnings.Add("cannot hook ", match->name, BecauseOf(*match, failure));
  }
  if (!link.pattern.function.empty()) tables_.signatures.WarnOfWhollyInlined(link.pattern, matches);
  return added.size();
}

void Batch::AddYielding() {
  for (const auto& [link, match] : std::exchange(yielding_, {})) {
    // A file that hooks both `open` and `open64` expects each call once.
    bool is_taken = false;
    for (const Cell* cell : ObtainSite(match).hooks)
      is_taken |=
          cell->kind == link->choice.kind && cell->link->pattern.function == match.yields_to;
    try {
      if (!is_taken) AddHook(*link, match);
    } catch (const Failure& failure) {
      if (link->is_required && link->cells.empty()) Refuse(match, failure);
      tables_.warnings.Add("cannot hook ", match.name, BecauseOf(match, failure));
    }
  }
}

void Batch::SetNamesApart(Site& entry, std::span<Module* const> where) {
  for (const Match& match : tables_.finder().FindNamesOf(entry, where)) {
    Site& site = ObtainSite(match);
    if (std::exchange(site.routine, &entry) != &entry) entry.named_sites.push_back(&site);
    sites_.push_back(&site);
    for (const Cell* cell : entry.hooks) {
      if (!cell->takes_every_name || std::ranges::count(site.hooks, cell->link, &Cell::link) != 0)
        continue;
      try {
        AddCell(site, cell->run_ctx.func_name, *cell);
      } catch (const Failure& failure) {
        tables_.warnings.Add("cannot hook ", match.name, BecauseOf(match, failure));
      }
    }
  }
}

void Batch::WarnOfStackScanners() {
  tables_.has_had_raw_exit |= std::ranges::any_of(cells_, [](const Cell* it) {
    return it->passing->is_raw && (it->kind == TRAMP_FEXIT || it->kind == TRAMP_FSESSION);
  });
  for (Module* module : tables_.modules.all()) {
    if (!tables_.has_had_raw_exit || std::exchange(module->is_sought_for_scanner, true) ||
        !HasStackScanner(*module))
      continue;
    tables_.warnings.Add(
        fmt::format("the garbage collector in {} scans stacks, and may free an object that only "
                    "the caller of a "
                    "function with a raw exit hook still holds",
                    module->name));
  }
}

size_t Batch::Commit() {
  AddYielding();
  WarnOfStackScanners();
  tables_.signatures.EndBatch();
  const auto drop_repeats = [&] {
    std::ranges::sort(sites_, {}, [](Site* it) { return std::pair(it->address, AddressOf(it)); });
    sites_.erase(std::unique(sites_.begin(), sites_.end()), sites_.end());
  };
  drop_repeats();
  for (Site* site : std::vector(sites_)) {
    if (!site->hooks.empty()) SetNamesApart(*site, tables_.modules.all());
    sites_.insert(sites_.end(), site->named_sites.begin(), site->named_sites.end());
  }
  drop_repeats();
  const std::vector<uint64_t> images = tables_.images.Obtain(sites_);

  TextPatch patch;
  for (size_t i = 0; i < sites_.size(); ++i) RedirectSite(*sites_[i], images[i], patch);
  patch.Commit([&] {
    tables_.images.Announce(tables_.warnings);
    for (Site* site : sites_) site->is_redirected = !site->hooks.empty() || StaysPatched(*site);
    for (Cell* cell : cells_) {
      if (cell->link->has_matched != nullptr) *cell->link->has_matched = 1;
      cell->TurnOn(++tables_.last_serial);
    }
  });
  return std::exchange(cells_, {}).size();
}

}  // namespace trampc::runtime
