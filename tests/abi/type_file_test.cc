#include "compiler/abi/type_file.h"

#include <doctest/doctest.h>

#include <algorithm>
#include <cstdlib>
#include <random>
#include <regex>

#include "compiler/abi/prototype.h"
#include "compiler/source/diagnostic.h"
#include "tests/abi/describe.h"
#include "tests/abi/random_types.h"
#include "tests/support/shell.h"

namespace trampc::testing {
namespace {

// Runs `command -o out` beside a source file `a.c` and opens the result.
TypeFile Build(const Scratch& scratch, const std::string& source, const std::string& command) {
  scratch.Write("a.c", source);
  const Outcome outcome = scratch.Run(command + " -o out");
  REQUIRE_MESSAGE(outcome.status == 0, outcome.err);
  return TypeFile(scratch.path() / "out");
}

std::string Lookup(const TypeFile& file, const std::string& name) {
  try {
    return Describe(file.Function(name));
  } catch (const InputError& error) {
    return error.what();
  }
}

constexpr const char* kPlainC = R"(
struct pair { double x; long y; };
typedef struct {
  char tag;
  union { struct { short low, high; }; long all; };
  unsigned a : 3, b : 9;
  int (*calls[2])(const char *);
  unsigned long ip[];
} event_t;
int add(const char *text, short n, struct pair p, event_t *e) { return *text + n + p.y + e->tag; }
long double scale(float f, long double x) { return f * x; }
int main(void) { return 0; }
)";

void CheckPlainC(const TypeFile& file) {
  CHECK(Lookup(file, "add") == "4s:I (8:I 2s:I 16r:FI 8:I)");
  CHECK(file.Function("add").args[0].name == "text");
  CHECK(file.Function("add").args[0].c_type == "const char *");
  CHECK(Lookup(file, "absent") == "no function `absent`");
  CHECK(std::ranges::count(file.FunctionNames(), "add") == 1);

  CHECK(file.Record("struct pair").size == 16);
  CHECK(file.Record("event_t").members.size() == 8);
  CHECK(file.Member("pair", "y").offset == 8);
  CHECK(file.Member("event_t", "high").offset == 10);
  const RecordMember bits = file.Member("event_t", "b");
  CHECK(std::vector<uint64_t>{bits.offset, bits.size, bits.bit_offset, bits.bit_width} ==
        std::vector<uint64_t>{16, 2, 3, 9});
  CHECK(file.Member("event_t", "calls").c_type == "int (*[2])(const char *)");
  CHECK(file.Member("event_t", "ip").size == 0);
  CHECK_THROWS_WITH(file.Record("union pair"), "no definition of a struct or union `union pair`");
  CHECK_THROWS_WITH(file.Member("event_t", "hihg"), doctest::Contains("has no member `hihg`"));
}

TEST_CASE("DWARF 4 and 5 of gcc and clang, in every kind of ELF file") {
  for (const std::string command :
       {"gcc -gdwarf-4 -c", "gcc -gdwarf-5 -O2", "gcc -g -gz -O2 -shared -fPIC",
        "gcc -g -O2 -c -ffunction-sections", "gcc -g -no-pie -fdebug-types-section",
        "gcc -g -O2 -flto -shared -fPIC", "gcc -g -gsplit-dwarf", "clang -gdwarf-4 -O2",
        "clang -gdwarf-5 -c", "clang -gdwarf-5 -O2 -c -ffunction-sections"}) {
    CAPTURE(command);
    const Scratch scratch;
    const TypeFile file = Build(scratch, kPlainC, command + " a.c");
    CheckPlainC(file);
    CHECK(Lookup(file, "scale") == "16:Xx (4:F 16:Xx)");
  }
}

TEST_CASE("BTF, in a section and raw") {
  const Scratch scratch;
  std::string source = kPlainC;
  source.erase(source.find("long double scale"));
  source += R"(
    typedef float v4 __attribute__((vector_size(16)));
    struct holder { v4 v; };
    void bare(v4 v) {}
    void held(struct holder h) {}
    int print(const char *format, ...) { return 0; })";
  const std::string compile = "gcc -g -c a.c && LLVM_OBJCOPY=objcopy pahole -J a.o && strip -g a.o";
  CheckPlainC(Build(scratch, source, compile));
  REQUIRE(scratch.Run("objcopy --dump-section .BTF=raw out").status == 0);
  const TypeFile raw(scratch.path() / "raw");
  CheckPlainC(raw);
  CHECK(Lookup(raw, "print") == "4s:I (8:I ...)");
  CHECK(Contains(Lookup(raw, "bare"), "vector"));
  CHECK(Contains(Lookup(raw, "held"), "vector"));

  // Damage gives an answer or an error, and never a crash.
  const std::string bytes = scratch.Read("raw");
  std::mt19937 random(1);
  int errors = 0;
  for (int round = 0; round < 500; ++round) {
    std::string damaged = bytes;
    for (int i = 0; i < 3; ++i) damaged[random() % bytes.size()] ^= 1 << (random() % 8);
    scratch.Write("damaged", damaged);
    try {
      const TypeFile file(scratch.path() / "damaged");
      file.Function("add");
      file.Record("event_t");
    } catch (const InputError&) {
      ++errors;
    } catch (const UsageError&) {
      ++errors;
    }
  }
  CHECK(errors > 100);
}

TEST_CASE("an unreadable file is a usage error that says why") {
  const Scratch scratch;
  scratch.Write("a.c", "int f(void) { return 0; }");
  REQUIRE(scratch.Run("gcc -c a.c && gcc -g -m32 -c a.c -o 32.o && ar r a.a a.o").status == 0);
  for (const auto& example :
       std::vector<std::pair<std::string, const char*>>{{"none", "No such file"},
                                                        {".", "Is a directory"},
                                                        {"a.c", "not BTF"},
                                                        {"a.o", "build it with -g"},
                                                        {"a.a", "no member has DWARF"},
                                                        {"32.o", "not for x86-64"}}) {
    CHECK_THROWS_WITH_AS(TypeFile(scratch.path() / example.first),
                         doctest::Contains(example.second), UsageError);
  }
}

TEST_CASE("a module's split BTF goes on from its own kernel's, and from no other") {
  const Scratch scratch;
  scratch.Write("kernel.c",
                "struct pair { double x; long y; }; long start(struct pair p) { return p.y; }");
  scratch.Write("other.c",
                "struct triple { char first, second, third; }; short begin(struct triple *t) { "
                "return t->third; }");
  scratch.Write("module.c",
                "struct pair { double x; long y; }; float probe(struct pair where, short count) { "
                "return where.x + count; }");
  scratch.Output(R"(gcc -g -c kernel.c other.c module.c; mkdir sys
    pahole --btf_gen_floats --btf_encode_detached=sys/vmlinux kernel.o
    pahole --btf_gen_floats --btf_encode_detached=other other.o
    pahole --btf_gen_floats --btf_base=sys/vmlinux --btf_encode_detached=sys/module module.o
    cp sys/module alone)");
  const auto open = [&](std::vector<std::string> names) {
    for (std::string& name : names) name = scratch.path() / name;
    return TypeFile(names);
  };
  CHECK(Lookup(open({"sys/module"}), "probe") == "4:F (16r:FI 2s:I)");
  CHECK(Lookup(open({"sys/vmlinux", "other", "alone"}), "probe") == "4:F (16r:FI 2s:I)");
  CHECK_THROWS_WITH_AS(open({"alone"}), doctest::Contains("its own kernel's BTF"), UsageError);
  CHECK_THROWS_WITH_AS(open({"other", "alone"}), doctest::Contains("its own kernel's BTF"),
                       UsageError);
}

TEST_CASE("code that differs from its declaration is described truly or refused") {
  const std::string source = R"(
    #define KEEP __attribute__((noinline))
    volatile long sink;
    static KEEP void trimmed(long unused, long used) { sink = used; }
    static KEEP long whole(long a, long b) { return sink = a * b; }
    static long inlined(long a) { return a + 1; }
    long caller(long a, long b) { trimmed(a, b); return whole(a, b) + whole(b, inlined(a)); }
    long other_name(long, long) __attribute__((alias("caller")));
    double old(f, c) float f; char c; { return f + c; }
    __attribute__((ms_abi)) long windows(long a, long b) { return a * b; }
    typedef float v8 __attribute__((vector_size(32)));
    void wide(v8 v, v8 *out) { *out = v; }
    typedef union { int *i; long *l; } either __attribute__((transparent_union));
    int transparent(either e) { return *e.i; }
    struct holed { float f; int : 32; };
    float holed(struct holed h) { return h.f; })";
  for (const std::string compiler : {"gcc", "clang"}) {
    CAPTURE(compiler);
    const Scratch scratch;
    const TypeFile file = Build(scratch, source, compiler + " -g -O2 -c a.c");
    CHECK(Contains(Lookup(file, "trimmed"), compiler == "gcc" ? "optimised copy" : "parameter"));
    CHECK(Lookup(file, "whole") == "8s:I (8s:I 8s:I)");
    CHECK(Lookup(file, "other_name") == "8s:I (8s:I 8s:I)");
    CHECK(Lookup(file, "old") == "8:F (8:F 4s:I)");
    CHECK(Lookup(file, "transparent") == "4s:I (8u:I)");
    CHECK(Contains(Lookup(file, "inlined"), "inlined, dropped"));
    CHECK(Contains(Lookup(file, "windows"), "System V"));
    CHECK(Contains(Lookup(file, "wide"), "no reliable signature"));
    CHECK(Contains(Lookup(file, "holed"), compiler == "gcc" ? "hole" : "4:F (8r:F)"));

    const Scratch second;
    const TypeFile plain = Build(second, source, compiler + " -g -c a.c");
    CHECK(Lookup(plain, "trimmed") == "0 (8s:I 8s:I)");
    CHECK(Lookup(plain, "old") == "8:F (8:F 4s:I)");
    CHECK(Contains(Lookup(plain, "windows"), "System V"));
    const Scratch third;
    CHECK(Lookup(Build(third, source, compiler + " -g -O1 -mavx -c a.c"), "wide") ==
          "0 (32:F^^^ 8:I)");
    const Scratch fourth;
    CHECK(Contains(Lookup(Build(fourth, source, compiler + " -g1 -c a.c"), "caller"), "DWARF"));
  }
}

TEST_CASE("one name for several things is accepted only if they agree") {
  const Scratch scratch;
  scratch.Write("b.c",
                "struct s { long a; } b; static void same(int y) {} static void f(long x) {}");
  const TypeFile file =
      Build(scratch, "struct s { int a; } a; static void same(int x) {} static void f(float x) {}",
            "gcc -g -shared a.c b.c");
  CHECK(Lookup(file, "same") == "0 (4s:I)");
  CHECK(Contains(Lookup(file, "f"), "several functions"));
  CHECK_THROWS_WITH(file.Record("s"), doctest::Contains("several different types"));
}

TEST_CASE("C++ has `this`, mangled names and hidden references") {
  const std::string source = R"(
    struct Plain { double d; Plain(int); Plain(const Plain&) = default; static int count; };
    struct Owner { double d; ~Owner(); };
    template <class T> struct Copied { T d; Copied(const Copied&); };
    struct Pinned { double d; Pinned(const Pinned&) = delete; };
    struct Outer { Owner owners[1]; };
    struct Empty {};
    struct Derived : Empty, Plain { int i; };
    Owner::~Owner() { d = 0; }
    namespace ns { struct Widget { int Resize(float); }; int Widget::Resize(float f) { return f; } }
    Owner make(Plain p, Owner o, Copied<double> c, Pinned n, Outer u) { return {p.d + o.d}; }
    int mixed(Empty, Derived d, int& r, int (ns::Widget::*m)(float)) { return d.i + r; }
    struct Tag : Empty {};
    int tagged(Tag, int i) { return i; }
    void twice(int) {}
    void twice(double) {})";
  for (const std::string command : {"g++ -g", "g++ -gdwarf-4 -O2", "clang++ -g -fstandalone-debug",
                                    "clang++ -g -O2 -fstandalone-debug"}) {
    CAPTURE(command);
    const Scratch scratch;
    const TypeFile file = Build(scratch, source, command + " -c -xc++ a.c");
    CHECK(Lookup(file, "ns::Widget::Resize") == "4s:I (8:I 4:F)");
    CHECK(file.Function("ns::Widget::Resize").symbol == "_ZN2ns6Widget6ResizeEf");
    // Older versions of clang leave unused parameters out of unoptimised code's DWARF.
    const bool lists_all = Contains(scratch.Output("readelf --debug-dump=info out"), ": u\n");
    CHECK(Contains(Lookup(file, "make"),
                   lists_all ? "8r:M (8r:F 8:I 8:I 8:I 8:I)" : "left an unused parameter out"));
    CHECK(Lookup(file, "mixed") == "4s:I (1r:- 16r:FI 8:I 16:II)");
    CHECK(Lookup(file, "tagged") == "4s:I (1r:- 4s:I)");
    CHECK(Lookup(file, "_ZN5OwnerD1Ev") == "0 (8:I)");
    CHECK(Contains(Lookup(file, "twice"), "`_Z5twiced` or `_Z5twicei`"));
    CHECK(Lookup(file, "_Z5twiced") == "0 (8:F)");
    CHECK(file.Member("Derived", "d").offset == 0);
  }
}

TEST_CASE("random types are passed the same way whether read from DWARF or from source") {
  const char* wanted = std::getenv("TRAMPC_RANDOM_TYPES");
  const int count = wanted != nullptr ? std::stoi(wanted) : 300;
  // DWARF leaves out unnamed bit fields, and clang's shows a full-width one as a plain member.
  const std::regex invisible(R"([a-z] : |short m\d+ : 16|unsigned m\d+ : 32|long m\d+ : 64)");
  RandomTypes random(2);
  std::vector<std::string> texts;
  std::string source = RandomTypes::kPrelude;
  while (std::ssize(texts) < count) {
    const std::string number = std::to_string(texts.size());
    const std::string definition = random.Define("T" + number);
    if (std::regex_search(definition, invisible)) continue;
    texts.push_back(definition);
    texts.back().append("void f" + number).append("(T" + number + " value) {}\n");
    source += texts.back();
  }
  for (const CCompiler compiler : {CCompiler::kGcc, InstalledClang()}) {
    const Scratch scratch;
    const TypeFile file =
        Build(scratch, source, compiler == CCompiler::kGcc ? "gcc -g -c a.c" : "clang -g -c a.c");
    int compared = 0;
    for (int i = 0; i < count; ++i) {
      const std::string found = Lookup(file, "f" + std::to_string(i));
      if (found.starts_with("no reliable")) continue;
      try {
        const Signature parsed =
            ParsePrototype(RandomTypes::kPrelude + texts[i], "random", {.compiler = compiler});
        CHECK_MESSAGE(found == Describe(parsed), texts[i], static_cast<int>(compiler));
        ++compared;
      } catch (const InputError& error) {
        CHECK(error.diagnostic().code == "ambiguous-abi");
      }
    }
    CHECK(compared > count * 9 / 10);
  }
}

}  // namespace
}  // namespace trampc::testing
