#include "compiler/abi/c_attributes.h"

#include <algorithm>
#include <bit>

namespace trampc::c_abi {
namespace {

constexpr uint32_t kMaxAlign = uint32_t{1} << 28;

constexpr std::string_view kIgnoredWords =
    // C and its dialects.
    " static register auto inline __inline __inline__ _Noreturn noreturn __extension__ __cdecl "
    "restrict __restrict __restrict__ _Nullable _Nonnull _Null_unspecified "
    // The kernel.
    "__user __kernel __iomem __percpu __rcu __force __bitwise __nocast __safe __private __kptr "
    "__arena __init __exit __ref __meminit __memexit __net_init __net_exit __init_memblock "
    "__init_or_module __head __sched __lockfunc __kprobes __irq_entry __softirq_entry __cpuidle "
    "asmlinkage noinline noinline_for_stack noinline_for_tracing notrace noinstr nokprobe_inline "
    "__always_inline __must_check __bpf_kfunc __weak __cold __hot __pure __noreturn __visible "
    "__used __unused __maybe_unused __always_unused __malloc __deprecated __noclone __flatten "
    "__latent_entropy __nocfi __noendbr __noscs __no_kcsan __no_profile __no_stack_protector "
    "__no_kasan_or_inline __no_sanitize_address __no_sanitize_memory __no_sanitize_thread "
    "__no_sanitize_coverage __nonstring __randomize_layout __no_randomize_layout "
    "__designated_init __read_mostly __assume_kmalloc_alignment __assume_slab_alignment "
    "__assume_page_alignment __arg_ctx __arg_nonnull __arg_nullable __arg_trusted __arg_arena "
    "INDIRECT_CALLABLE_SCOPE "
    // glibc.
    "__THROW __THROWNL __wur __LEAF __COLD __restrict_arr __extern_inline __extern_always_inline "
    "__fortify_function __returns_nonnull __BEGIN_DECLS __END_DECLS ";

constexpr std::string_view kIgnoredCalls =
    " __printf __scanf __section __alloc_size __realloc_size __assume_aligned __acquires "
    "__releases __must_hold __cond_acquires __cond_releases __acquires_shared __releases_shared "
    "__must_hold_shared __must_not_hold __guarded_by __counted_by __counted_by_le __counted_by_be "
    "__alias __diagnose_as __compiletime_error __compiletime_warning __nonnull __warnattr "
    "__fortified_attr_access throw ";

constexpr std::string_view kCacheLineAligned =
    " ____cacheline_aligned ____cacheline_aligned_in_smp __cacheline_aligned "
    "__cacheline_aligned_in_smp ";

constexpr std::string_view kOtherConventions =
    " ms_abi regcall vectorcall preserve_most preserve_all preserve_none swiftcall swiftasynccall "
    "intel_ocl_bicc interrupt no_caller_saved_registers no_callee_saved_registers ";

constexpr std::string_view kUnsupported =
    " ms_struct ext_vector_type matrix_type address_space pass_object_size "
    "pass_dynamic_object_size randomize_layout copy ";

// glibc has a macro for most attributes, such as __attribute_pure__ and __attr_access((...)).
bool IsGlibcAttribute(std::string_view word) {
  return (word.starts_with("__attribute_") && word != "__attribute__" &&
          !word.starts_with("__attribute_aligned") && !word.starts_with("__attribute_packed")) ||
         word.starts_with("__attr_");
}

class AttributeReader {
 public:
  AttributeReader(TokenStream& tokens, ConstantScope& scope, Attributes& attributes)
      : tokens_(tokens), scope_(scope), attributes_(attributes) {}

  void Read() {
    const std::string_view word = tokens_.Next().text;
    if (word == "[") {
      List("[", "]");
    } else if (word == "__attribute__" || word == "__attribute") {
      tokens_.Expect("(");
      List("(", ")");
    } else if (word == "__packed") {
      attributes_.packed = true;
    } else if (IsOneOf(word, " __aligned _Alignas alignas ")) {
      Align(PowerOfTwo());
    } else if (IsOneOf(word, kCacheLineAligned)) {
      Align(64);
    } else if (IsOneOf(word, " asm __asm __asm__ ")) {
      AsmLabel();
    } else if (!IsOneOf(word, kIgnoredWords) && tokens_.At("(")) {
      tokens_.SkipBrackets();
    }
  }

 private:
  void List(std::string_view open, std::string_view close) {
    tokens_.Expect(open);
    do {
      if (tokens_.Peek().IsWord()) Item();
    } while (tokens_.Accept(","));
    tokens_.Expect(close);
    tokens_.Expect(close);
  }

  void Item() {
    const Token* token = &tokens_.Next();
    if (tokens_.Accept("::")) token = &tokens_.Next();
    std::string_view name = token->text;
    if (name.size() > 4 && name.starts_with("__") && name.ends_with("__")) {
      name = name.substr(2, name.size() - 4);
    }
    if (IsOneOf(name, kUnsupported)) {
      tokens_.Fail(*token, "the attribute " + token->Quoted() + " is not supported");
    }
    if (IsOneOf(name, kOtherConventions)) attributes_.convention = token;
    if (name == "packed") {
      attributes_.packed = true;
    } else if (name == "aligned") {
      Align(tokens_.At("(") ? PowerOfTwo() : 16);
    } else if (name == "vector_size") {
      attributes_.vector_size = PowerOfTwo();
    } else if (name == "mode") {
      Mode();
    } else if (tokens_.At("(")) {
      tokens_.SkipBrackets();
    }
  }

  void Align(uint32_t align) { attributes_.align = std::max(attributes_.align, align); }

  uint32_t PowerOfTwo() {
    const TokenStream::Nested nested(tokens_);
    tokens_.Expect("(");
    const Token& start = tokens_.Peek();
    const __int128 value = scope_.StartsType(start) ? scope_.ReadCompleteTypeName()->align
                                                    : ReadConstant(tokens_, scope_).value;
    if (value < 1 || value > kMaxAlign || !std::has_single_bit(static_cast<uint32_t>(value))) {
      tokens_.Fail(start, "expected a power of two, at most 2^28");
    }
    tokens_.Expect(")");
    return static_cast<uint32_t>(value);
  }

  void Mode() {
    tokens_.Expect("(");
    const Token& mode = tokens_.Next();
    uint32_t size = 1;
    for (const char* names : {" QI __QI__ byte __byte__ ", " HI __HI__ ", " SI __SI__ ",
                              " DI __DI__ word __word__ pointer __pointer__ ", " TI __TI__ "}) {
      if (IsOneOf(mode.text, names)) {
        attributes_.mode_size = size;
        return tokens_.Expect(")");
      }
      size *= 2;
    }
    tokens_.Fail(mode, "the mode " + mode.Quoted() + " is not supported");
  }

  // glibc writes labels as asm("" "name").
  void AsmLabel() {
    tokens_.Expect("(");
    while (tokens_.Accept("\"\"")) continue;
    if (tokens_.Peek().kind != Token::Kind::kString) tokens_.FailExpecting("a quoted symbol");
    attributes_.asm_label = &tokens_.Next();
    tokens_.Expect(")");
  }

  TokenStream& tokens_;
  ConstantScope& scope_;
  Attributes& attributes_;
};

}  // namespace

bool StartsAttribute(const TokenStream& tokens, size_t ahead) {
  const std::string_view word = tokens.Peek(ahead).text;
  const std::string_view next = tokens.Peek(ahead + 1).text;
  if (!tokens.Peek(ahead).IsWord()) return word == "[" && next == "[";
  if (next == "(" && (IsOneOf(word, kIgnoredCalls) ||
                      IsOneOf(word, " __aligned _Alignas alignas asm __asm __asm__ "))) {
    return true;
  }
  return IsOneOf(word, " __attribute__ __attribute __packed noexcept ") || IsGlibcAttribute(word) ||
         IsOneOf(word, kIgnoredWords) || IsOneOf(word, kCacheLineAligned);
}

void ReadAttributes(TokenStream& tokens, ConstantScope& scope, Attributes& attributes) {
  while (StartsAttribute(tokens)) AttributeReader(tokens, scope, attributes).Read();
}

}  // namespace trampc::c_abi
