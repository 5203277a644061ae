#include "cli/linkable_output.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "backend_x86/assembly.h"
#include "backend_x86/elf_object.h"
#include "cli/header_source.h"
#include "cli/shared_library.h"
#include "cli/symbol_names.h"
#include "compiler/abi/odd_callees.h"
#include "compiler/source/text.h"

namespace trampc::cli {
namespace {

constexpr const char* kBanner = "/* Made by `trampc emit`. Change its inputs, not this file. */\n";

// A trampoline for a patched function returns into it, or calls it past its first bytes.
bool StandsInForFunction(Compiler& compiler) {
  const Instance& instance = compiler.instance();
  const Spec& spec = *instance.spec;
  const auto enters_body_late = [&](const Instruction& instruction) {
    const CalleeId callee = instance.SourceOf(instruction).callee;
    return instruction.a.kind == Kind::kWord && instruction.a.symbol != 0 &&
           instruction.a.number != 0 && callee && spec[callee].is_original();
  };
  return !compiler.evaluator().Holds(spec.setting(Setting::kPatchSite).value) &&
         std::ranges::none_of(instance.code, enters_body_late);
}

// A linker puts the code anywhere. If the case gives its address, the user has other plans.
void RejectDefaultOrigin(const Compiler& compiler) {
  const Spec& spec = *compiler.instance().spec;
  const SettingValue& origin = spec.setting(Setting::kOrigin);
  if (!compiler.instance().encoding.origin.is_constant() ||
      spec.exprs[origin.value].op != Op::kInput ||
      compiler.instance().input->inputs[spec.exprs[origin.value].number].kind != Kind::kNone)
    return;
  Instance anywhere = compiler.instance();
  anywhere.encoding.origin = {};
  Encoder encoder;
  encoder.Encode(anywhere);
  if (encoder.code().relocations.size() == compiler.code().relocations.size()) return;
  throw InputError({"missing-address", spec.Locate(origin.span),
                    "this code is right only at its default `origin`, and a linker puts it "
                    "elsewhere; remove `origin` and the defaults of the addresses"});
}

// Or does it only jump there, with its frame gone?
bool CallsBody(const Instance& instance) {
  return std::ranges::any_of(instance.code, [&](const Instruction& instruction) {
    const CalleeId callee = instance.SourceOf(instruction).callee;
    return callee && (*instance.spec)[callee].is_original() &&
           !instruction.action.is(isa::Operation::kJump) && !instruction.action.is_claim();
  });
}

}  // namespace

bool LinkableOutput::Handles(const std::string& format) {
  return std::ranges::count(
             Split("object archive shared asm header wrap-flags version-script", ' '), format) > 0;
}

bool LinkableOutput::Interposes(const Arguments& arguments) {
  const std::string format = arguments.One("--format");
  return arguments.Has("--interpose") || format == "shared" || format == "version-script";
}

LinkableOutput::LinkableOutput(const Spec& spec, const Arguments& arguments, Output& output)
    : spec_(spec),
      arguments_(arguments),
      format_(arguments.One("--format")),
      route_(Interposes(arguments)                                ? Route::kInterpose
             : arguments.Has("--wrap") || format_ == "wrap-flags" ? Route::kWrap
                                                                  : Route::kOwnName),
      output_(output),
      libraries_(ReadLibraries(arguments.All("--library"))) {
  const auto require = [](bool holds, const std::string& otherwise) {
    if (!holds) throw UsageError(otherwise);
  };
  require(route_ == Route::kOwnName || FindBodyInput(spec) != kNoIndex,
          fmt::format("{} needs an input of type code(original); {} has none", RouteOption(),
                      spec.name));
  require(route_ == Route::kOwnName || !arguments.Has("--symbol"),
          fmt::format("give either {} or --symbol", RouteOption()));
  require(!arguments.Has("--symbol") || Handles(format_),
          "--symbol needs --format object, asm or header");
  require(route_ != Route::kInterpose || (!arguments.Has("--wrap") && format_ != "wrap-flags"),
          "give either --wrap or --interpose");
  require(route_ != Route::kInterpose || (format_ != "asm" && format_ != "archive"),
          "an interposer is made as --format object or shared");
  require(!arguments.Has("--with") || format_ == "shared", "--with needs --format shared");
  require(!arguments.Has("--origin") || !Handles(format_),
          "a linker places this code, so it takes no --origin");
  if (format_ == "asm" || format_ == "header") output_.Write(kBanner);
  if (format_ == "header") output_.Write(header_.emplace(spec).Preamble());
}

Case LinkableOutput::Bind(const GivenCase& given) const {
  if (route_ != Route::kOwnName && given.symbol.empty())
    throw InputError({"case", given.origin.Locate(),
                      fmt::format("{} needs the function's name", RouteOption())});
  const auto found = libraries_.find(given.symbol);
  if (arguments_.Has("--library") && (found == libraries_.end() || !found->second.is_current))
    throw Unwrappable(given.origin.Locate(), given.symbol, "no --library defines it");
  Case input = given.input;
  if (given.symbol.empty() || (route_ == Route::kOwnName && !Handles(format_))) return input;
  NameBody(spec_,
           route_ == Route::kWrap        ? "__real_" + given.symbol
           : route_ == Route::kInterpose ? NextDefinitionOf(given.symbol)
                                         : given.symbol,
           input);
  PointAtName(spec_, given, input);
  return input;
}

std::string LinkableOutput::SymbolFor(const GivenCase& given) const {
  if (route_ != Route::kOwnName) return (route_ == Route::kWrap ? "__wrap_" : "") + given.symbol;
  if (arguments_.Has("--symbol")) return arguments_.One("--symbol");
  return given.symbol.empty() ? "trampoline" : "trampoline_" + given.symbol;
}

std::string LinkableOutput::FindObstacle(const GivenCase& given, Compiler& compiler) const {
  if (route_ == Route::kOwnName) return "";
  if (!StandsInForFunction(compiler))
    throw UsageError(fmt::format("{} is entered from a patched function, so it cannot {} one",
                                 spec_.name, RouteOption()));
  const bool interposes = route_ == Route::kInterpose;
  if (interposes && IsNeededByInterposer(given.symbol)) return "the interposer itself needs it";
  if (!CallsBody(compiler.instance())) return "";
  if (ReturnsTwice(given.symbol))
    return "it returns twice, so it can have only hooks that run before it";
  return interposes && ActsOnItsCaller(given.symbol)
             ? "it acts on who called it, so it can have only hooks that run before it"
             : "";
}

// Does the routine enter the one of that name, directly or through those that have been added?
bool LinkableOutput::LeadsTo(const Routine& routine, const std::string& name) const {
  std::set<std::string> seen;
  for (std::vector<const Routine*> open = {&routine}; !open.empty();) {
    const Routine& from = *open.back();
    open.pop_back();
    for (const Routine::Target& target : from.targets) {
      if (!target.is_entered) continue;
      // The linker's --wrap redirects the trampolines' own calls too.
      for (const std::string& symbol :
           {target.symbol, (route_ == Route::kWrap ? "__wrap_" : "") + target.symbol}) {
        if (symbol == name) return true;
        if (by_symbol_.contains(symbol) && seen.insert(symbol).second)
          open.push_back(&routines_[by_symbol_.at(symbol)]);
      }
    }
  }
  return false;
}

void LinkableOutput::Add(const GivenCase& given, Compiler& compiler) {
  if (const std::string obstacle = FindObstacle(given, compiler); !obstacle.empty())
    throw Unwrappable(given.origin.Locate(), given.symbol, obstacle);
  if (!Handles(format_)) return;
  const std::string symbol = SymbolFor(given);
  if (by_symbol_.contains(symbol)) {
    const Diagnostic twice{"duplicate", given.origin.Locate(),
                           fmt::format("two trampolines would be named `{}`", Clip(symbol))};
    if (arguments_.Has("--symbol")) throw InputError(twice);
    throw Unwrappable(twice, "an earlier function has its symbol");
  }
  const Instance& instance = compiler.instance();
  const std::string name =
      spec_.signature.group.empty() ? "" : *compiler.evaluator().Input(spec_.signature.name).text;
  // A header has no symbols, so it takes any name; but it skips what the object does.
  Routine routine{.symbol = symbol, .targets = TargetsOf(instance, compiler.code())};
  if (LeadsTo(routine, symbol)) {
    throw Unwrappable(given.origin.Locate(), given.symbol.empty() ? symbol : given.symbol,
                      arguments_.One("--symbol") == given.symbol
                          ? "it would call itself; --interpose calls the next definition"
                          : "its trampoline would call itself");
  }
  if (header_) {
    output_.Write(header_->Describe(name.empty() ? symbol : name, *instance.input));
  } else {
    RejectDefaultOrigin(compiler);
    routine = MakeRoutine(symbol, instance, compiler.code());
  }
  if (std::ranges::count(routine.targets, NameSymbolOf(given), &Routine::Target::symbol) > 0)
    routine.strings[NameSymbolOf(given)] = name;
  if (format_ == "asm") assembly_.push_back(FormatAssembly(routine, instance));
  by_symbol_[symbol] = routines_.size();
  routines_.push_back(std::move(routine));
  functions_.push_back(given.symbol);
}

std::vector<Interposed> LinkableOutput::TakeInterposed() {
  std::vector<Interposed> interposed;
  std::vector<std::string> unhooked;
  for (Routine& routine : routines_) {
    const LibraryFunction function =
        libraries_.contains(routine.symbol) ? libraries_.at(routine.symbol) : LibraryFunction();
    for (const std::string& version : function.old_versions)
      unhooked.push_back(fmt::format("{}@{}", routine.symbol, version));
    interposed.push_back({std::move(routine), function.version, function.first_version});
  }
  if (!unhooked.empty()) {
    fmt::print(stderr,
               "trampc: note: older versions may have other signatures, so their callers run no "
               "hooks: {}\n",
               OneLine(fmt::to_string(fmt::join(unhooked, ", "))));
  }
  return interposed;
}

void LinkableOutput::Finish() {
  if (route_ == Route::kInterpose && Handles(format_) && !header_) {
    std::vector<Interposed> interposed = TakeInterposed();
    const std::string script = FormatVersionScript(interposed);
    if (format_ == "version-script") return output_.Write(script);
    const std::string object = FormatInterposer(std::move(interposed));
    return output_.Write(format_ == "shared" ? LinkSharedLibrary(object, script, arguments_)
                                             : object);
  }
  // A header may declare what its library lacks. One object would then break the link, unless the
  // linker collects its sections.
  const bool may_lack_bodies =
      route_ == Route::kWrap && arguments_.Has("--header") && !arguments_.Has("--library");
  if (format_ == "archive" || (format_ == "object" && may_lack_bodies))
    return output_.Write(FormatArchive(routines_));
  for (size_t i = 0; i < routines_.size(); ++i) {
    if (routines_.size() > 1) routines_[i].section += "." + routines_[i].symbol;
    if (format_ == "asm") output_.Write(FormatAssemblySection(routines_[i]) + assembly_[i]);
    if (format_ == "wrap-flags") output_.Write(fmt::format("--wrap={}\n", functions_[i]));
  }
  if (format_ == "asm") output_.Write(FormatAssemblyNotes(routines_));
  if (format_ == "object") output_.Write(FormatElfObject(routines_));
}

}  // namespace trampc::cli
