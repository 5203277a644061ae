#include "backend_x86/emitter/refusals.h"

#include <fmt/format.h>

#include <algorithm>

#include "backend_x86/emitter/c_text.h"

namespace trampc::emitter {
namespace {

std::string Show(size_t index, const std::string& value, Kind kind) {
  if (kind == Kind::kText) return fmt::format("jit_show(j, {}, {}, 0, 0);\n", index, value);
  return fmt::format("jit_show(j, {}, NULL, {}, {});\n", index, value,
                     kind == Kind::kWord ? 16 : 10);
}

// The values are shown first, as working one out may be a fault.
std::string Refusing(const std::string& showing, const std::string& status,
                     const std::string& message) {
  return fmt::format("{}jit_refuse(j, {}, {});\n", showing, status, StringLiteral(message));
}

}  // namespace

RefusalCode WriteRefusals(const Spec& spec, const SpecText& text, Definitions& definitions,
                          ValueWriter& values) {
  std::string rows;
  const auto add_status = [&](const std::string& name, const std::string& error) {
    std::string status = definitions.TakeName("JIT_REFUSED_" + Uppercase(name));
    rows += fmt::format(" \\\n\tX({}, {})", status, error);
    return status;
  };
  size_t most_values = 2;
  std::string body;
  for (const Requirement& requirement : spec.requirements) {
    const Scope scope(requirement.name, requirement.span);
    const std::string status = add_status(requirement.name, requirement.error);
    const std::string refuses = values.WriteOpposite(requirement.condition, scope).text;
    std::string showing;
    for (size_t i = 0; i < requirement.values.size(); ++i)
      showing += Show(i, values.Write(requirement.values[i], scope).text,
                      spec.exprs[requirement.values[i]].type.kind);
    most_values = std::max(most_values, requirement.values.size());
    std::vector<std::string> comment = text.CommentsAbove(requirement.span);
    comment.push_back(text.Where(requirement.span));
    body += BlockComment(comment) +
            If(refuses, Refusing(showing, status, requirement.message) + "return;\n");
  }
  const std::string requiring = definitions.Define(
      {.part = Part::kCode, .name = "require", .parameters = Scope().variables, .body = body});

  const auto limit = [&](Setting key, const std::string& showing, const std::string& message) {
    const std::string& error = spec.setting(key).error;
    return Refusing(showing,
                    error.empty() ? "JIT_FAULT" : add_status(std::string(KeyOf(key).name), error),
                    message);
  };
  const CValue most = values.Write(spec.setting(Setting::kMaxSize).value, Scope("max_size"));
  const std::string too_large = limit(
      Setting::kMaxSize, Show(0, "(int64_t)j->size", Kind::kInt) + Show(1, most.text, Kind::kInt),
      "the code takes {} bytes, past the limit of {}");
  const std::string too_far = limit(
      Setting::kMaxDistance,
      Show(0, "(int64_t)j->far_target", Kind::kWord) + Show(1, "(int64_t)j->origin", Kind::kWord),
      "0x{} is out of reach of code at 0x{}");
  const std::string limiting =
      IfChain({{"j->trouble", "jit_fail(j, j->trouble);\n"},
               {"j->size > JIT_MOST_BYTES", "jit_fail(j, \"the code is too large\");\n"},
               {"(int64_t)j->size > " + most.Bound(Binding::kSum), too_large},
               {"j->has_far_target", too_far}});
  return {
      fmt::format(
          R"(/* X(STATUS, ERROR) for each way in which the spec refuses inputs, in the order tried. */
#define JIT_REFUSALS(X){}

#define JIT_STATUS_(refusal, error) refusal,
enum jit_status {{
	JIT_OK,
	JIT_TOO_SMALL, /* The buffer is; the result has the size that it needs. */
	JIT_BAD_INPUT, /* An input is not of its type. */
	JIT_FAULT, /* The spec accepts the inputs, but makes no code of them. */
	JIT_REFUSALS(JIT_STATUS_)
	JIT_STATUSES
}};
#undef JIT_STATUS_

#define JIT_MOST_VALUES {}
)",
          rows, most_values),
      requiring + ";\n", limiting};
}

}  // namespace trampc::emitter
