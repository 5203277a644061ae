// The manual page, made from the same tables as --help.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "cli/commands.h"
#include "cli/output.h"
#include "compiler/source/text.h"

namespace trampc::cli {
namespace {

constexpr const char* kOpening = R"(.TH TRAMPC 1 "" "trampc {0}"
.nh
.ad l
.SH NAME
trampc \- {1}
.SH SYNOPSIS
.B trampc
.IR COMMAND " [" ARGUMENT ...]
.br
.BR trampc " {{" \-\-help | \-\-version }}
.SH DESCRIPTION
A trampoline is the stub between a function and the hooks attached to it.
A spec declares its stack frame, and code that names the frame's slots.
The bundled specs emit the BPF trampolines of Linux, byte for byte,
and trampolines for any C function of an ordinary program.
.PP
A result goes to standard output or to a file, whole or not at all.
Everything else goes to standard error.
.SH COMMANDS
)";

constexpr const char* kClosing = R"(.SH EXIT STATUS
.TP
0
Success.
.TP
1
A finding: an error in a spec or a case, a refused case, a mismatch, a breaking change.
.TP
2
Wrong usage, or a file that cannot be read or written.
.PP
Once the program has started,
.B trampc run
exits as it does.
.SH ENVIRONMENT
.TP
.B CC
The C compiler of
.BR "trampc run" ,
.B \-\-header
and
.BR "\-\-format shared" .
The default is cc.
.TP
.B NO_COLOR
If not empty, turns off the colours of
.BR "trampc diff" .
.SH FILES
These are under the prefix of the installation, such as /usr.
.TP
.I share/doc/trampc/
The tutorial, the language reference and the examples.
.TP
.I share/trampc/specs/
The text of the bundled specs, to read or copy.
The program has its own copy.
)";

std::string Roff(std::string_view text) {
  std::string escaped = "\\&";
  for (const char letter : text) {
    switch (letter) {
      case '\\': escaped += "\\e"; break;
      case '-': escaped += "\\-"; break;
      case '\'': escaped += "\\(aq"; break;
      case '`': escaped += "\\(ga"; break;
      default: escaped += letter;
    }
  }
  return escaped;
}

std::string Describe(const Option& option) {
  const std::string value =
      option.choices.empty() ? option.value_name : fmt::to_string(fmt::join(option.choices, "|"));
  return fmt::format(".TP\n\\fB{}\\fR \\fI{}\\fR\n{}.\n",
                     Roff(fmt::to_string(fmt::join(Split(option.name, ','), ", "))),
                     Roff(option.is_positional() ? "" : value), Roff(option.help));
}

std::string Describe(const Command& command) {
  std::string usage = command.name;
  std::string operands;
  std::string options;
  for (const Option& option : command.options) {
    (option.is_positional() ? operands : options) += Describe(option);
    if (!option.is_positional()) continue;
    const std::string word = option.name + (option.arity == Option::Arity::kMany ? "..." : "");
    usage += option.required ? " " + word : " [" + word + "]";
  }
  if (!options.empty()) usage += " [OPTION...]";
  if (command.takes_rest) usage += " -- WORD...";
  return fmt::format(".SS \"trampc {}\"\n{}.\n{}{}.PP\nExample:\n.IP\n{}\n", Roff(usage),
                     Roff(command.summary), operands, options, Roff(command.example));
}

int Manual(const Arguments& arguments) {
  Output output(arguments.One("--output"));
  output.Write(fmt::format(kOpening, kVersion, Roff(kSummary)));
  for (const Command& command : Commands()) output.Write(Describe(command));
  output.Write(kClosing);
  output.Commit();
  return kSuccess;
}

}  // namespace

Command ManualCommand() {
  return {"manual", "Print the manual page", "trampc manual | man -l -", {OutputOption()}, Manual};
}

}  // namespace trampc::cli
