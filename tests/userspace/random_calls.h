// Seeded C functions, with callers and bodies that programs/harness.c compares.
#pragma once

#include <doctest/doctest.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cstdlib>

#include "compiler/abi/clang_departures.h"
#include "compiler/abi/prototype.h"
#include "compiler/source/diagnostic.h"
#include "tests/abi/random_types.h"
#include "tests/support/shell.h"

namespace trampc::testing {

inline constexpr size_t kHookSetCount = 6;

inline constexpr const char* kVectors =
    "typedef float m128 __attribute__((vector_size(16)));\n"
    "typedef double m256 __attribute__((vector_size(32)));\n"
    "typedef float m512 __attribute__((vector_size(64)));\n";

inline int WidestVector() {
  return __builtin_cpu_supports("avx512f") ? 64 : __builtin_cpu_supports("avx") ? 32 : 16;
}

struct Function {
  std::string name;
  std::string definitions;
  std::vector<std::string> types;  // The result's, the parameters', then those passed as `...`.
  size_t named = 0;
  bool is_variadic = false;
  size_t hook_set = 0;  // Below kHookSetCount. With the last, the result is an integer or void.

  // Of it, or of a twin with another name and perhaps more parameters in front.
  std::string Prototype() const { return Prototype(name); }
  std::string Prototype(const std::string& as, std::vector<std::string> parameters = {}) const {
    for (size_t i = 1; i <= named; ++i) parameters.push_back(fmt::format("{} a{}", types[i], i));
    if (is_variadic) parameters.emplace_back("...");
    if (parameters.empty()) parameters.emplace_back("void");
    return fmt::format("{} {}({})", types[0], as, fmt::join(parameters, ", "));
  }
  std::string Whole() const {
    return RandomTypes::kPrelude + (kVectors + definitions) + Prototype();
  }

  // The statements of its body.
  std::string Callee() const {
    std::string text =
        is_variadic ? fmt::format("va_list rest; va_start(rest, a{});\n", named) : "";
    for (size_t i = 1; i < types.size(); ++i) {
      if (i > named) text += fmt::format("{0} a{1} = va_arg(rest, {0}); ", types[i], i);
      text += fmt::format("TAKE({0}, a{0});\n", i);
    }
    return text + "body(); " +
           (types[0] != "void" ? fmt::format("{} r; GIVE(0, r); return r;", types[0]) : "");
  }

  // call_NAME(target) calls something of its type.
  std::string Caller() const {
    std::string text = fmt::format("void call_{}(void *target) {{\n", name);
    std::vector<std::string> arguments;
    for (size_t i = 1; i < types.size(); ++i) {
      text += fmt::format("{0} a{1}; GIVE({1}, a{1});\n", types[i], i);
      arguments.push_back(fmt::format("a{}", i));
    }
    const std::string call =
        fmt::format("((__typeof__({}) *)target)({});", name, fmt::join(arguments, ", "));
    return text +
           (types[0] != "void" ? fmt::format("{} r = {} TAKE(0, r);", types[0], call) : call) +
           " }\n";
  }

  std::string Masks() const {
    std::string text = fmt::format("void call_{0}(void *);\nstatic void mask_{0}(void) {{\n", name);
    for (size_t i = types[0] == "void" ? 1 : 0; i < types.size(); ++i)
      text += fmt::format("MASK({}, {})\n", i, types[i]);
    return text + "}\n";
  }

  // Its `struct function`.
  std::string Row(const std::string& hooked, const std::string& plain, const char* events) const {
    return fmt::format("{{\"{0}\", call_{0}, {1}, {2}, mask_{0}, {3}, {4}, \"{5}\"}},\n", name,
                       hooked, plain, named, types.size() - 1, events);
  }
};

class RandomFunctions {
 public:
  explicit RandomFunctions(unsigned seed) : random_(seed), types_(seed) {}

  Function Next() {
    Function function{.name = fmt::format("f{}", count_++), .hook_set = random_() % kHookSetCount};
    // Leaning to one kind of register is what exhausts it.
    const unsigned leaning = random_() % 4;
    function.types.push_back(function.hook_set + 1 == kHookSetCount
                                 ? Pick({"void", "int", "char *", "unsigned char"})
                             : random_() % 10 == 0 ? "void"
                                                   : Type(function, 3));
    function.named = random_() % (random_() % 2 == 0 ? 6 : 18);
    for (size_t i = 0; i < function.named; ++i) function.types.push_back(Type(function, leaning));
    function.is_variadic = function.named > 0 && random_() % 6 == 0;
    for (size_t left = function.is_variadic ? random_() % 13 : 0; left > 0; --left) {
      function.types.push_back(Pick({"int", "long", "double", "double", "long double", "m128",
                                     WidestVector() > 16 ? "m256" : "char *"}));
    }
    return function;
  }

 private:
  std::string Pick(const std::vector<const char*>& types) {
    return types[random_() % types.size()];
  }

  std::string Type(Function& function, unsigned leaning) {
    const unsigned kind = random_() % 2 == 0 ? leaning : random_() % 4;
    if (kind == 0)
      return Pick({"char", "unsigned short", "int", "long", "void *", "long", "__int128"});
    if (kind == 1) return Pick({"float", "double", "_Complex float", "_Complex double", "m128"});
    if (kind == 2 || random_() % 3 == 0) {
      return Pick({"long double", "_Complex long double", "__int128", "_Bool", "double", "int",
                   "v8", WidestVector() > 16 ? "m256" : "m128",
                   WidestVector() > 32 ? "m512" : "float"});
    }
    std::string name = fmt::format("{}_t{}", function.name, function.types.size());
    function.definitions += types_.Define(name);
    return name;
  }

  std::mt19937 random_;
  RandomTypes types_;
  int count_ = 0;
};

inline bool IsAccepted(const Function& function, CCompiler compiler) {
  try {
    const Signature signature = ParsePrototype(function.Whole(), "random", {true, compiler});
    uint32_t words = 0;
    for (const AbiValue& value : signature.args) words += (value.size + 7) / 8;
    return words <= 255 && signature.result.size <= 2048 &&
           ClangDeparture(signature, compiler).empty();
  } catch (const InputError& error) {
    CHECK_MESSAGE(error.diagnostic().code == "ambiguous-abi", function.Whole(), error.what());
    return false;
  }
}

// For --compiler.
inline std::string RulesOf(const std::string& compiler) {
  const int clang = ClangVersion();
  return compiler == "gcc" ? "gcc"
         : clang < 18      ? "clang-before-18"
         : clang < 20      ? "clang-" + std::to_string(clang)
                           : "clang-from-20";
}

struct Program {
  // `script` makes made*.o, and may add to the linker's options in the file `flags`. Only gcc can
  // tell which bits are padding, so it always compiles the masks.
  void Run(const std::string& script, const std::string& compiler, unsigned seed) const {
    const Scratch scratch;
    scratch.Write("callee.c", common + callee);
    scratch.Write("caller.c", common + caller);
    scratch.Write("masks.c", fmt::format("{}{}const struct function functions[] = {{\n{}}};\n"
                                         "const int function_count = {};\n",
                                         common, masks, table, functions.size()));
    scratch.Write("script", fmt::format("set -e; : >flags\n{}"
                                        "P=$ROOT/tests/userspace/programs; F=\"-w -Wno-psabi -I$P "
                                        "-I$ROOT/runtime/include {}\"\n"
                                        "{} $F -O{} -c caller.c callee.c\n"
                                        "gcc $F masks.c $P/harness.c $P/spoil.S caller.o callee.o "
                                        "made*.o -Wl,@flags -o run\n./run\n",
                                        script,
                                        WidestVector() == 64   ? "-mavx512f"
                                        : WidestVector() == 32 ? "-mavx"
                                                               : "",
                                        compiler, seed % 3));
    const Outcome outcome = scratch.Run("sh script");
    std::string culprits;
    for (const Function& f : functions) {
      if (Contains(outcome.out, f.name + ":") || outcome.err.ends_with(f.name + " "))
        culprits += f.definitions + f.Prototype() + ";\n";
    }
    INFO(culprits);
    CHECK_MESSAGE(outcome.out == fmt::format("{} functions\n", functions.size()), "seed ", seed,
                  ": ", outcome.err);
  }

  std::string common = std::string("#include \"harness.h\"\n") + RandomTypes::kPrelude;
  std::string callee, caller, masks, table;
  std::vector<Function> functions;
};

}  // namespace trampc::testing
