#include "tests/prove/random_spec.h"

#include <algorithm>
#include <functional>

#include "compiler/spec/spec.h"
#include "tests/prove/random_instructions.h"

namespace trampc::testing {
namespace {

constexpr int64_t kMostCases = 500;

AbiValue TypeOf(uint32_t size, std::vector<AbiClass> classes, bool is_struct = false,
                uint32_t align = 0) {
  return {.size = size, .align = align, .is_struct = is_struct, .classes = std::move(classes)};
}

const std::vector<AbiValue>& Types() {
  using enum AbiClass;
  static const std::vector<AbiValue> types = {
      TypeOf(8, {kInteger}),
      TypeOf(4, {kInteger}),
      TypeOf(16, {kInteger, kInteger}),
      TypeOf(16, {kInteger, kInteger}, true),
      TypeOf(12, {kInteger, kSse}, true),
      TypeOf(16, {kSse, kInteger}, true, 16),
      TypeOf(8, {kSse}),
      TypeOf(16, {kSse, kSseUp}),
      TypeOf(16, {kX87, kX87Up}),
      TypeOf(24, {kMemory}, true),
      TypeOf(3, {kMemory}, true, 1),
      TypeOf(32, {kMemory}, true, 16),
      TypeOf(0, {}, true),
  };
  return types;
}

std::string IsOneOf(const std::vector<AbiValue>& types) {
  std::string text;
  for (const AbiValue& type : types) {
    text += Fill("$(a.size == $ and a.align == $ and $a.struct and count(a.classes) == $",
                 {text.empty() ? "" : " or ", type.size, type.align, type.is_struct ? "" : "not ",
                  type.classes.size()});
    for (size_t i = 0; i < type.classes.size(); ++i) {
      text += Fill(" and a.classes[$] == $",
                   {i, std::string(kAbiClassNames[static_cast<size_t>(type.classes[i])])});
    }
    text += ")";
  }
  return text;
}

class Writer {
 public:
  explicit Writer(Dice& dice) : dice_(dice) {}

  RandomSpec Write() && {
    DeclareInputs();
    DeclareRules();
    WriteMain();
    DeclareSettings();
    RandomSpec spec{std::move(declarations_), std::move(signatures_)};
    for (auto [opening, lines] : {std::pair{"frame {", &slots_}, {"block main {", &code_}}) {
      spec.lines.push_back({opening});
      std::ranges::move(*lines, std::back_inserter(spec.lines));
      spec.lines.push_back({"}"});
    }
    return spec;
  }

 private:
  enum class Exit : uint8_t { kCallsBody, kJumpsToBody, kPatchSite, kNoBody };
  using Pieces = std::initializer_list<Piece>;

  // Only a line of code may name the variable of a loop.
  std::string RareOutside() {
    std::swap(terms_.scope, outermost_);
    std::string rare = terms_.Rare();
    std::swap(terms_.scope, outermost_);
    return rare;
  }
  void Declare(std::string_view pattern, Pieces pieces = {}) {
    const bool may_change = pattern.find_first_of("~^") != std::string_view::npos;
    declarations_.push_back({Fill(pattern, pieces), may_change ? RareOutside() : ""});
  }
  void Slot(std::string_view pattern, Pieces pieces = {}) {
    slots_.push_back({Fill(pattern, pieces), RareOutside()});
  }
  void Emit(std::string_view pattern, Pieces pieces = {}) {
    code_.push_back({Fill(pattern, pieces), terms_.Rare(), RandomInstruction(dice_, terms_, true)});
  }
  // For a label or a brace, which cannot be moved into an `if`.
  void Mark(std::string_view pattern, Pieces pieces = {}) {
    code_.push_back({Fill(pattern, pieces), terms_.Rare()});
  }
  void For(const std::string& name, const ListText& list, const std::function<void()>& body) {
    Mark("for $ in $ {", {name, list.text});
    const Scope outer = terms_.scope;
    terms_.Bind(name, list);
    body();
    terms_.scope = outer;
    Mark("}");
  }
  void If(const std::string& condition, const std::function<void()>& body) {
    Mark("if $^ {", {condition});
    body();
    Mark("}");
  }

  bool Affords(int64_t cases) {
    if (cases_ * cases > kMostCases) return false;
    cases_ *= cases;
    return true;
  }

  void DeclareSignature() {
    signatures_.most_arguments = dice_.Of({1, 2, 2, 3, 4});
    const size_t kinds = signatures_.most_arguments > 2 ? 2 : 3;
    while (signatures_.arguments.size() < kinds)
      signatures_.arguments.push_back(dice_.Pick(Types()));
    // Only then do so few arguments run out of registers.
    if (signatures_.most_arguments == 4) signatures_.arguments[0] = Types()[dice_.From(2, 3)];
    signatures_.results = {dice_.Pick(Types()), dice_.Pick(Types())};
    cases_ = signatures_.most_arguments == 4 ? 62 : 26;
    Declare("input function: signature");
    Declare("let is_argument(a) = $", {IsOneOf(signatures_.arguments)});
    Declare("let is_result(a) = $", {IsOneOf(signatures_.results)});
    Declare(
        "require listed: count(function.args) <= $ and not function.variadic and "
        "is_result(function.ret) and all(is_argument(a) for a in function.args) else EINVAL \"no\"",
        {signatures_.most_arguments});
    Scope& scope = terms_.scope;
    scope.lists.push_back({"function.args", ListText::Of::kArguments, 4});
    scope.lists.push_back(
        {dice_.OneIn(3) ? "function.packed_words" : "function.words", ListText::Of::kWords, 16});
    scope.ints.push_back({"function.stack_words", 0, 20});
    scope.ints.push_back({"count(function.words)", 0, 16});
    scope.ints.push_back({"count(function.result_words)", 0, 2});
    scope.bools.push_back("function.result_in_memory");
  }

  void DeclareHooks() {
    const bool has_default = dice_.OneIn(4);
    is_sorted_out_ = cases_ == 1 && dice_.OneIn(5);
    cases_ *= is_sorted_out_ ? 200 : has_default ? 43 : 21;
    Declare("record Hook {");
    Declare("kind: enum(early, late) spelled \"KIND\"");
    Declare("cookie: bool = $", {has_default && !is_sorted_out_ ? ".kind == late" : "false"});
    Declare("handler: code(hook) spelled \"=SYMBOL\"");
    if (is_gated_) Declare("enter: code(gate); exit: code(ungate)");
    Declare("}");
    Declare("input hooks: list(Hook, $)", {is_sorted_out_ ? 1 : 2});
    if (is_sorted_out_) {
      Declare("input earlies: list(Hook, 1) = hooks where .kind == early");
      Declare("input lates: list(Hook, 1) = hooks where .kind == late$",
              {dice_.OneIn(4) ? " and not .cookie" : ""});
    }
    Declare("let all_hooks = $", {is_sorted_out_ ? "earlies + lates" : "hooks"});
    terms_.scope.lists.push_back({"all_hooks", ListText::Of::kHooks, 2});
  }

  void DeclareInput() {
    const std::string name = terms_.NewName("in");
    Scope& scope = terms_.scope;
    switch (dice_.Below(12)) {
      case 0:
        if (!Affords(3)) return;
        Declare("input $: bool = $", {name, terms_.Bool(1)});
        return scope.bools.push_back(name);
      case 1:
        if (!Affords(3)) return;
        Declare("input $: enum(red, green, blue)", {name});
        scope.bools.push_back(Fill("($ == green)", {name}));
        return scope.bools.push_back(Fill("($ in [red, green])", {name}));
      case 2:
        if (!Affords(6)) return;
        Declare("input $: set { a: bool = false spelled \"A\"; b: bool = $ spelled \"B\" }",
                {name, terms_.Bool(1)});
        scope.bools.push_back(name + ".a");
        return scope.bools.push_back(name + ".b");
      case 3:
        if (!Affords(6)) return;
        Declare("input $ { on: bool = true; level: 1..3 }", {name});
        scope.bools.push_back(name + ".on");
        return scope.ints.push_back({name + ".level", 1, 3});
      case 4:
        if (!Affords(5)) return;
        Declare("input $: 0..3 = $~", {name, terms_.Between(0, 3)});
        return scope.ints.push_back({name, 0, 3});
      case 5: {
        const int64_t most = dice_.From(2, 3);
        const int64_t low = dice_.From(-1, 1);
        if (!Affords(most == 2 ? 13 : 40)) return;
        Declare("input $: list($..$, $)", {name, low, low + 2, most});
        return scope.lists.push_back({name, ListText::Of::kNumbers, most, low, low + 2});
      }
      case 6:
        if (!Affords(73)) return;
        Declare("record Item$ { on: bool; weight: 0..2 = .on ? 2 : 1 }", {name});
        Declare("input $1: list(Item$1, 2)", {name});
        return scope.lists.push_back({name, ListText::Of::kItems, 2});
      case 7:
        if (!Affords(4)) return;
        Declare("input $: u64", {name});
        Declare(
            "require listed_$1: $1 in [0, 0x7fffffff, 0x80000000, 0xffffffffffffffff] "
            "else EINVAL \"no\"",
            {name});
        wide_ = name;
        return scope.bools.push_back(Fill("($ $ 0x80000000)", {name, dice_.Word({"!=", "=="})}));
      case 8:
        if (!Affords(2)) return;
        Declare("input $: bool", {name});
        return scope.bools.push_back(name);
      default: {
        const int64_t low = dice_.Of({0, 0, 0, 1, -3, 120});
        const int64_t high = low + dice_.Of({2, 3, 5, 9, 20, 90});
        if (!Affords(high - low + 1)) return;
        Declare("input $: $..$", {name, low, high});
        return scope.ints.push_back({name, low, high});
      }
    }
  }

  void DeclareInputs() {
    Declare("input target: code(original)");
    Declare("input plain: address");
    if (has_signature_) DeclareSignature();
    if (has_hooks_) DeclareHooks();
    for (int i = 0; i < 4; ++i) {
      outermost_ = terms_.scope;
      DeclareInput();
    }
    for (int64_t lets = dice_.From(0, 2); lets > 0; --lets) {
      IntText value = terms_.Int();
      const std::string name = terms_.NewName("v");
      Declare(dice_.OneIn(2) ? "let $1 = $2" : "let of_$1(p) = p + 0\nlet $1 = of_$1($2)",
              {name, value.text});
      value.text = name;
      terms_.scope.ints.push_back(value);
    }
    outermost_ = terms_.scope;
  }

  void DeclareRules() {
    if (dice_.OneIn(3)) Declare("require few: not $ else E2BIG \"no\"", {terms_.Rare()});
    if (dice_.OneIn(4)) Declare("assume usual: not $ \"so it is\"", {terms_.Rare()});
  }

  void DeclareSettings() {
    std::string caller = exit_ == Exit::kPatchSite ? "patch_site: true; "
                         : exit_ == Exit::kNoBody  ? "has_body: false; "
                                                   : "";
    if (!passes_.empty()) caller += Fill("passes: $ ? [r10] : []; ", {passes_});
    if (!shares_.empty()) caller += Fill("shares: $ ? [fs[-16]] : []; ", {shares_});
    Declare("caller { $red_zone: 16~ }", {caller});
    Declare("encoding { zero_with_xor: $; sign_extend: $ }",
            {dice_.OneIn(2) ? terms_.Bool(1) : "false", dice_.OneIn(3) ? terms_.Bool(1) : "true"});
  }

  // The pieces below leave every register but rbp and rsp undefined, and the frame as it was.

  std::string NewSlot(const std::string& type, const std::string& condition = "") {
    std::string name = terms_.NewName("s");
    Slot(condition.empty() ? "$: $" : "$: $ if $^", {name, type, condition});
    return name;
  }
  std::string NewCallee(std::string_view claims, Pieces pieces) {
    std::string name = terms_.NewName("routine");
    Declare("input $1: code(of_$1)", {name});
    Declare(Fill("extern of_$ { $ }", {name, Fill(claims, pieces)}));
    return name;
  }
  void Call(const std::string& callee) {
    if (dice_.OneIn(4)) {
      Emit(dice_.Word({"mov r11, $", "lea r11, mem[rip + $]", "mov.got r11, $"}), {callee});
      Emit("call r11");
    } else {
      Emit(dice_.OneIn(6) ? "call.got $" : "call $", {callee});
    }
  }

  void FillArray() {
    const std::string length = terms_.Between(1, dice_.OneIn(4) ? 18 : 4);
    const std::string condition = dice_.OneIn(2) ? terms_.Bool() : "true";
    const std::string slot = NewSlot(Fill("u64[$~]", {length}), condition);
    const std::string i = terms_.NewName("i");
    If(condition, [&] {
      For(i, {Fill("(0..$ - 1~)", {length}), ListText::Of::kNumbers, 18, 0, 17}, [&] {
        switch (dice_.Below(4)) {
          case 0: return Emit("mov $1[$2~], $2", {slot, i});
          case 1:
            Emit("mov low($1[$2]), $2~", {slot, i});
            return Emit("mov high($[$]), 0", {slot, i});
          case 2: return Emit("mov mem[rbp + (&$ - &link) + 8 * $2~], $2", {slot, i});
          default:
            Emit("lea rax, $", {slot});
            Emit("mov ecx, $~", {i});
            return Emit("mov mem[rax + rcx * 8~], rcx");
        }
      });
      const std::string at = Fill("($ % $)", {terms_.Between(0, 5), length});
      Emit("mov rdi, &$", {slot});
      Call(NewCallee("rdi holds &$1; reads $1; $1[$2] holds $2~", {slot, at}));
    });
  }

  void Calculate() {
    // The prover only adds to and subtracts from a number that has many values.
    const bool is_wide = dice_.OneIn(4);
    const std::string a = terms_.Between(0, is_wide ? 200 : dice_.Of({3, 60}));
    const std::string b = terms_.Between(1, 6);
    Emit(dice_.Word({"mov rdi, $~", "mov edi, $~", "push $~; pop rdi", "mov.imm64 rdi, $~"}), {a});
    const std::pair<const char*, const char*> ways[] = {
        {"add rdi, $~", "$ + $"},
        {"sub rdi, $~", "$ - $"},
        {"shl rdi, $~", "$ << $"},
        {"shr edi, $~", "$ >> $"},
        {"imul rdi, rdi, $~", "$ * $"},
        {"lea rdi, mem[rdi + rdi * 2 + $~]", "3 * $ + $"},
        {"mov ecx, $~; neg rcx; sar rcx, 1; add rdi, rcx", "$ + (-$ >> 1)"},
        {"mov rax, rdi; mov ecx, $~; xor edx, edx; div rcx; mov rdi, rdx", "$ % $"},
        {"mov ecx, $~; cmp rdi, rcx; cmovl rdi, rcx", "$1 < $2 ? $2 : $1"},
        {"cmp rdi, $~; sete al; movzx edi, al", "$ == $ ? 1 : 0"},
        {"add dil, $~; movsx rdi, dil", "($ + $ + 128) % 256 - 128"},
        {"and edi, 3; add edi, $~", "$ % 4 + $"},
    };
    const auto& [code, value] = ways[dice_.Below(is_wide ? 2 : std::size(ways))];
    Emit(code, {b});
    Call(NewCallee("rdi holds ($)~", {Fill(value, {a, b})}));
  }

  void PassToken() {
    const std::string slot = NewSlot(dice_.OneIn(2) ? "Pair" : "Pair aligned 8~");
    const std::string token = terms_.NewName("token");
    const std::string last = NewCallee("rdi holds $; reads $.second", {token, slot});
    const std::string first =
        NewCallee("rdi holds &$1; writes $1.second; returns $2; owes $3", {slot, token, last});
    If(terms_.Bool(), [&] {
      Emit("call $1(&$2) -> $2.first", {first, slot});
      if (dice_.OneIn(2)) Emit("call plain");
      Emit("mov rdi, $.first", {slot});
      Call(last);
    });
  }

  void PackBits() {
    const std::string slot = NewSlot("Meta");
    const std::string count = terms_.Between(0, 7);
    const std::string flag = terms_.Bool(1);
    const std::string view = terms_.NewName("packed");
    Declare(
        "view $1 at $2 { word: [0] as Meta; count: word.count holds $3~; "
        "top: word.top holds $4^ }",
        {view, slot, count, flag});
    Emit("mov rax, Meta(count: $~, top: $^)", {count, flag});
    Emit("mov $, rax", {slot});
    Emit("lea rdi, $", {slot});
    Call(NewCallee("rdi holds $", {view}));
  }

  void JumpOverPadding() {
    const std::string label = terms_.NewName("over");
    const std::string suffix = dice_.Word({"", ".short", ".short", ".near"});
    Emit("call plain");
    Emit("test rax, rax");
    Emit("$$ $", {dice_.Word({"je", "jne", "jmp", "js"}), suffix, label});
    // At their longest, these take 7, 7 and 7 bytes.
    Emit("mov.simm32 rcx, $", {EdgeNumber(dice_, terms_, 4)});
    Emit("add rcx, $", {EdgeNumber(dice_, terms_, 4)});
    Emit(dice_.OneIn(2) ? "align 8" : "mov area[$], rcx", {terms_.Between(0, 7)});
    Emit("nop $ + $~", {terms_.Between(0, 3), suffix == ".short" ? dice_.From(103, 106) : 108});
    Mark("$:", {label});
  }

  void Branch() {
    const std::string slot = NewSlot("u64");
    const std::string other = terms_.NewName("other");
    const std::string done = terms_.NewName("done");
    const std::string value = terms_.Between(0, 3);
    const bool is_known = dice_.OneIn(2);
    Emit(is_known ? "mov eax, $~" : "call plain", {value});
    Emit("cmp rax, 2~");
    Emit("jb $", {other});
    Emit("mov $, 1~", {slot});
    Emit("jmp $", {done});
    Mark("$:", {other});
    Emit("mov $, 0", {slot});
    Mark("$:", {done});
    Emit("mov rdi, $", {slot});
    Call(NewCallee(is_known ? "rdi holds ($1 < 2 ? 0 : 1)" : "reads $2", {value, slot}));
  }

  void BorrowRegister() {
    const std::string condition = terms_.Bool();
    const std::string reg = dice_.OneIn(3) ? Fill("($ ? rbx : r13)", {terms_.Bool(0)}) : "r12";
    const std::string slot = NewSlot("u64", condition);
    If(condition, [&] { Emit("mov $, $", {slot, reg}); });
    If(condition, [&] {
      Emit(dice_.OneIn(2) ? "mov $, 5" : "bytes \"90\", $", {reg});
      Emit("call plain");
    });
    If(condition, [&] { Emit("mov $, $", {reg, slot}); });
  }

  void UseStack() {
    const std::string words = terms_.Between(0, 3);
    switch (dice_.Below(5)) {
      case 0:
        Emit("sub rsp, 16 * $~", {words});
        Emit("call plain");
        return Emit("add rsp, 16 * $~", {words});
      case 1:
        Emit("mov mem[rsp - 16~], $", {words});
        Emit("mov rdi, mem[rsp - 16~]");
        return Call(NewCallee("rdi holds $", {words}));
      case 2:
        Emit("sub rsp, 8 * $", {words});
        Emit("and rsp, -16~");
        Emit("call plain");
        return Emit("lea rsp, mem[rbp - frame_size~]");
      case 3:
        Emit("pushf");
        Emit(dice_.Word({"std", "stc", "bytes \"31c0\""}));
        return Emit("popf");
      default:
        has_pushed_slots_ = true;
        Emit("push $~", {words});
        Emit("push rbp");
        Emit("mov rdi, pushed[1]");
        Call(NewCallee("rdi holds $", {words}));
        return Emit("add rsp, 16~");
    }
  }

  void UseWideNumber() {
    const std::string value = wide_.empty() ? EdgeNumber(dice_, terms_, 4) : wide_;
    Emit(dice_.Word({"mov rdi, $", "mov.imm64 rdi, $"}), {value});
    Call(NewCallee("rdi holds $", {value}));
  }

  void MixInstructions() {
    for (const char* reg : {"rax", "rcx", "rdx", "rsi", "r8"}) {
      Emit(dice_.OneIn(2) ? "mov $, $" : "mov $, area[1]", {reg, terms_.Between(0, 3)});
    }
    Emit("vmovups zmm0, area[0]; vpxor xmm1, xmm0, xmm0; vmovq xmm2, rax; kmovq k1, rcx");
    for (int64_t count = dice_.From(1, 4); count > 0; --count) {
      if (!dice_.OneIn(4)) Emit("cmp rax, rcx");
      Emit("$", {RandomInstruction(dice_, terms_, false)});
    }
  }

  void WritePiece() {
    switch (dice_.Below(12)) {
      case 0:
      case 1: return FillArray();
      case 2:
      case 3: return Calculate();
      case 4: return PassToken();
      case 5: return PackBits();
      case 6: return JumpOverPadding();
      case 7: return Branch();
      case 8: return BorrowRegister();
      case 9: return UseStack();
      case 10: return dice_.OneIn(3) ? UseWideNumber() : MixInstructions();
      default:
        return For(terms_.NewName("x"), terms_.List(), [&] {
          If(terms_.Bool(1), [&] { Emit("mov area[$~], 7", {terms_.Between(0, 7)}); });
          if (dice_.OneIn(2)) MixInstructions();
        });
    }
  }

  void DeclareHookContracts() {
    Slot("cookies: u64[count(all_hooks where .cookie)~]");
    Declare("let jar(h) = $", {is_sorted_out_ ? "h in lates ? count(earlies where .cookie) : 0"
                                              : "count(earlier(h) where .cookie)"});
    Declare("view ctx(h) at args {");
    if (has_signature_) Declare("words: [w.index] holds w for w in function.words");
    Declare("meta: [-1] as Meta");
    Declare("late: meta.top holds h.kind == late");
    Declare("ret: [meta.count] holds result");
    Declare("cookie: [-meta.jar] owner jar(h)~ if h.cookie");
    Declare("}");
    Declare("extern hook(h) { rdi holds ctx(h)$ }",
            {has_verdicts_ ? "; if h.kind == early { returns verdict }" : ""});
    if (!is_gated_) return;
    Declare("extern gate(h) { returns ticket; gates h.handler; owes h.exit }");
    Declare("extern ungate(h) { rdi holds ticket }");
    Slot("ticket_kept: u64");
  }

  void CallHooks(bool are_early) {
    const char* kind = are_early ? "early" : "late";
    const ListText hooks{is_sorted_out_ ? (are_early ? "earlies" : "lates") : "hooks",
                         ListText::Of::kHooks, 2};
    For("h", hooks, [&] {
      If(is_sorted_out_ ? "true" : Fill("h.kind == $", {kind}), [&] {
        Emit(
            "mov rax, Meta(count: (&ret - &args) / 8, top: h.kind == late, "
            "jar: h.cookie ? (&args - &cookies[jar(h)]) / 8~ : 0)");
        Emit("mov meta, rax");
        If("h.cookie", [&] { Emit("mov cookies[jar(h)~], 0"); });
        if (is_gated_) {
          Emit("call h.enter() -> ticket_kept");
          Emit("test rax, rax");
          Emit("je skip");
        }
        Emit("lea rdi, args");
        Call("h.handler");
        if (is_gated_) {
          Mark("skip:");
          Emit("call h.exit(ticket_kept)");
        } else if (has_verdicts_ && are_early) {
          Emit("mov ret, rax");
          Emit("test rax, rax");
          Emit("jne replaced");
        }
      });
    });
  }

  void ForWords(const std::string& condition, std::string_view statement) {
    if (!has_signature_) return;
    For("w", {"function.words", ListText::Of::kWords, 16},
        [&] { If(condition, [&] { Emit(statement); }); });
  }
  void MoveResult(std::string_view statement) {
    if (!has_signature_) return;
    For("w", {"function.result_words", ListText::Of::kWords, 2},
        [&] { If("w.lane == 0", [&] { Emit(statement); }); });
  }

  void Enter() {
    if (has_signature_) Slot("incoming: u64[function.stack_words]");
    if (exit_ == Exit::kPatchSite) Slot("parent: u64");
    Slot("link: u64[2]");
    Slot("--- rbp ---");
    Slot(dice_.OneIn(4) ? "area: u64[8] at -64~" : "area: u64[8]");
    Slot("kept: u64[3]");
    Slot("ret: u64[2]");
    Slot("args: u64[$~]", {has_signature_ ? "count(function.words)" : "1"});
    Slot("meta: Meta");
    Declare("bits Meta { count: 0..4; jar: 8..15; top: 63 }");
    Declare("struct Pair { first: u64; second: u64 }");
    if (dice_.OneIn(8)) Mark("int3; nop $; entry", {terms_.Between(0, 3)});
    if (dice_.OneIn(4)) Emit("endbr64");
    Emit("push rbp");
    Emit("mov rbp, rsp");
    Emit("sub rsp, frame_size~");
    ForWords("w.in_register and w.lane == 0", "mov args[w.index~], w.register");
    ForWords("not w.in_register", "mov rax, incoming[w.stack~]; mov args[w.index], rax");
    if (has_signature_) If("function.result_in_memory", [&] { Emit("mov kept[0], rdi"); });
    if (!passes_.empty()) If(passes_, [&] { Emit("mov kept[1], r10"); });
    if (!shares_.empty()) If(shares_, [&] { Emit("mov rax, fs[-16]; mov kept[2], rax"); });
    Emit("mov ret, 0");
    Mark("for i in 0..7 { mov area[i], i }");
    if (dice_.OneIn(2)) Emit("rdtsc; mov area[1], rax");
  }

  void RestoreShared() {
    if (!shares_.empty()) If(shares_, [&] { Emit("mov r11, kept[2]; mov fs[-16], r11"); });
  }

  void RestoreArguments() {
    RestoreShared();
    if (!passes_.empty()) If(passes_, [&] { Emit("mov r10, kept[1]"); });
    if (has_signature_) If("function.result_in_memory", [&] { Emit("mov rdi, kept[0]"); });
    ForWords("w.in_register and w.lane == 0", "mov w.register, args[w.index~]");
  }

  void CallBody() {
    RestoreArguments();
    ForWords("not w.in_register", "mov rax, args[w.index]; mov outgoing[w.stack~], rax");
    Call("target");
    if (!has_signature_) Emit("mov ret, rax");
    MoveResult("if w.register == st0 { fstp ret[w.index] } else { mov ret[w.index~], w.register }");
    if (has_verdicts_) Mark("replaced:");
    if (!shares_.empty()) If(shares_, [&] { Emit("mov rax, fs[-16]; mov kept[2], rax"); });
    if (has_hooks_) CallHooks(false);
    if (dice_.OneIn(2)) WritePiece();
    RestoreShared();
    if (!has_signature_) Emit("mov rax, ret");
    MoveResult("if w.register == st0 { fld ret[w.index] } else { mov w.register, ret[w.index~] }");
  }

  void WriteMain() {
    if (exit_ != Exit::kNoBody && dice_.OneIn(3)) passes_ = terms_.Bool(1);
    if (!has_verdicts_ && dice_.OneIn(4)) shares_ = terms_.Bool(1);
    Enter();
    if (has_hooks_) DeclareHookContracts();
    for (int64_t pieces = dice_.From(1, has_hooks_ ? 1 : 3); pieces > 0; --pieces) WritePiece();
    if (has_hooks_) CallHooks(true);
    if (exit_ == Exit::kCallsBody) {
      CallBody();
    } else {
      if (has_hooks_) CallHooks(false);
      exit_ == Exit::kNoBody ? RestoreShared() : RestoreArguments();
    }
    Emit(dice_.Word({"leave", "leave", "mov rsp, rbp; pop rbp", "add rsp, frame_size~; pop rbp"}));
    Emit(exit_ == Exit::kJumpsToBody ? "jmp target" : dice_.OneIn(6) ? "ret.via plain" : "ret");
    if (dice_.OneIn(4)) Emit("int3");
    Slot("gap: pad to 16 plus $~", {exit_ == Exit::kPatchSite ? 8 : 0});
    if (has_signature_) Slot("outgoing: u64[function.stack_words~]");
    Slot("--- rsp ---");
    if (has_pushed_slots_) Slot("pushed: u64[2]");
  }

  Dice& dice_;
  RandomTerms terms_{dice_};
  Scope outermost_;
  const bool has_signature_ = dice_.OneIn(4);
  const bool has_hooks_ = dice_.OneIn(has_signature_ ? 6 : 3);
  const Exit exit_ =
      static_cast<Exit>(has_signature_ ? dice_.Of({0, 0, 1, 2}) : dice_.Of({0, 0, 1, 2, 3}));
  const bool is_gated_ = dice_.OneIn(3);
  const bool has_verdicts_ =
      has_hooks_ && !is_gated_ && !has_signature_ && exit_ == Exit::kCallsBody && dice_.OneIn(2);
  bool is_sorted_out_ = false;  // The code reads only lists that follow from `hooks`.
  bool has_pushed_slots_ = false;
  int64_t cases_ = 1;
  std::string wide_;    // A `u64` input.
  std::string passes_;  // When r10 is passed to the body.
  std::string shares_;  // When a thread-local word is shared.
  SignatureKinds signatures_;
  std::vector<Line> declarations_;
  std::vector<Line> slots_;
  std::vector<Line> code_;
};

}  // namespace

std::string RandomSpec::Text() const {
  std::string text;
  for (const Line& line : lines) text += line.text + "\n";
  std::erase_if(text, [](char letter) { return letter == '~' || letter == '^'; });
  return text;
}

RandomSpec MakeRandomSpec(Dice& dice) { return Writer(dice).Write(); }

}  // namespace trampc::testing
