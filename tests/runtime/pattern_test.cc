#include "runtime/find/pattern.h"

#include <doctest/doctest.h>

#include "runtime/find/libc_spellings.h"

namespace trampc::runtime {
namespace {

bool Finds(const char* text, const char* symbol) {
  const Pattern pattern(text);
  const ElfFunction only[] = {{symbol}};
  bool is_found = false;
  pattern.ForEachCandidate<ElfFunction>(only, [&](const ElfFunction& it) {
    is_found = pattern.Fits(it.name) || pattern.Means(it.name);
  });
  return is_found;
}

TEST_CASE("which symbols a name means") {
  constexpr struct {
    const char* symbol;
    const char* means[6];
    const char* does_not[4];
  } kSamples[] = {
      {"_ZNK4shop4Cart5totalEPKc",
       {"shop::Cart::total", "::shop::Cart::total", "shop::*",
        "a.out:shop::Cart::total(char const*)", "shop::Cart::total(char const *) const",
        "*::total"},
       {"total", "Cart::total", "shop::Cart::total(int)", "shop::Cart::total()"}},
      {"_ZN4shop3BoxIPcE3getILi2EEEli",
       {"shop::Box::get", "shop::Box<char*>::get<2>", "shop::Box::get(int)"},
       {"shop::Box<int>::get<2>", "long"}},
      {"_ZN12_GLOBAL__N_14stepEv", {"step", "step()", "step(void)", "st*"}, {"steps"}},
      {"_ZL4stepi.lto_priv.0", {"step", "_ZL4stepi"}, {"step()"}},
      {"_Z1gIlENSt9enable_ifIXgtstT_Li4EEiE4typeES1_", {"g", "g<long>", "g(long)"}, {"type"}},
      {"_ZN2ns1hI1AEEDtptfp_1xEPT_", {"ns::h", "ns::h(A*)"}, {"ns::h(A)"}},
      {"_Z4pickIiEPFvcET_", {"pick", "pick(int)"}, {"pick(char)"}},
      {"_ZN1AIXgtLi2ELi1EEE4bothIcEEvT_", {"A::both"}, {"A"}},
      {"_ZN3BoxIiE4bothIcEEvT_", {"Box<int>::both", "Box::both(char)"}, {"Box<char>::both"}},
      {"_ZN2ns12_GLOBAL__N_13hidEv", {"ns::hid", "ns::(anonymous namespace)::hid()"}, {"hid"}},
      {"_ZNKSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEE4sizeEv",
       {"std::basic_string::size", "std::__cxx11::basic_string::size"},
       {}},
      {"_Z4nameB5cxx11v", {"name", "name[abi:cxx11]()"}, {"cxx11"}},
      {"_ZN1AclEi",
       {"A::operator()", "A::operator()(int)", "A::*"},
       {"A::operator*", "A::operator[]"}},
      {"_ZN1AmlEi", {"A::operator*"}, {"A::operator()"}},
      {"_ZN1AixEi", {"A::operator[]"}, {"A::operator<"}},
      {"_ZlsIiEvR1AT_", {"operator<<"}, {"operator<"}},
      {"_Znwm", {"operator new", "operator new(unsigned long)"}, {"operator new[]", "new"}},
      {"_ZN1AD2Ev", {"A::~A"}, {"A::A"}},
      {"_ZNSt6vectorIiSaIiEE5clearEv", {"std::vector::clear"}, {"vector::clear"}},
      {"_ZThn8_N1C5scaleEl", {"*scale*"}, {"C::scale"}},
      {"helper.llvm.123", {"helper", "h?lper"}, {"help"}},
      {"helper.__uniq.77.llvm.5", {"helper"}, {}},
      {"helper.constprop.0.lto_priv.0", {"helper*"}, {"helper"}},
  };
  for (const auto& sample : kSamples) {
    for (const char* text : sample.means) {
      if (text != nullptr) CHECK_MESSAGE(Finds(text, sample.symbol), std::string(text));
    }
    for (const char* text : sample.does_not) {
      if (text != nullptr) CHECK_MESSAGE(!Finds(text, sample.symbol), std::string(text));
    }
  }
}

TEST_CASE("the usual names of glibc's other spellings") {
  const auto usual = [](const char* symbol) {
    return ReadLibcSpellings(symbol).empty() ? "" : ReadLibcSpellings(symbol)[0].usual_name;
  };
  CHECK(usual("__open64_2") == "open");
  CHECK(usual("__pread64_chk") == "pread");
  CHECK(usual("readdir64_r") == "readdir_r");
  CHECK(usual("lockf64") == "lockf");
  CHECK(usual("__isoc23_strtol") == "strtol");
  CHECK(usual("__fxstat64") == "fstat");
  CHECK(usual("strtof64") == "");
  CHECK(usual("__errno_location") == "");
}

}  // namespace
}  // namespace trampc::runtime
