#include "compiler/resolve/imports.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <set>
#include <utility>

#include "compiler/source/limits.h"
#include "compiler/source/text.h"
#include "compiler/syntax/parse.h"

namespace trampc {

std::optional<std::string> ReadSpecFromDisk(const std::string& path) {
  std::error_code error;
  if (!std::filesystem::exists(path, error) && !error) return std::nullopt;
  return ReadFileUpTo(path, limits::kSpecBytes);
}

bool NamesBundledFile(const std::string& name, std::string_view path) {
  std::string end;
  for (const std::filesystem::path& part : std::filesystem::path(name).lexically_normal()) {
    if (part != "..") end += "/" + part.string();
  }
  return ("/" + std::string(path)).ends_with(end.ends_with(".tramp") ? end : end + ".tramp");
}

namespace resolve {
namespace {

namespace fs = std::filesystem;

class Loader {
 public:
  Loader(const SpecSources& sources, Spec& spec, Declarations& declarations)
      : sources_(sources), spec_(spec), declarations_(declarations) {}

  void Load(SourceFile file, bool is_bundled) {
    const auto index = static_cast<uint32_t>(spec_.files.size());
    total_bytes_ += file.text.size();
    if (total_bytes_ > limits::kSpecBytes) {
      throw InputError(
          {"limit",
           {file.path, 1, 1},
           fmt::format("a spec and its imports may take at most {} bytes", limits::kSpecBytes)});
    }
    open_.push_back(Identity(file.path, is_bundled));
    loaded_.insert(open_.back());
    // A lone CR ends a line, but ANTLR counts only LF.
    for (size_t at = 0; (at = file.text.find('\r', at)) != std::string::npos; ++at) {
      if (file.text[at + 1] != '\n') file.text[at] = '\n';
    }
    spec_.files.push_back(std::move(file));
    if (is_bundled) declarations_.bundled_files.insert(index);

    bool extends = false;
    for (syntax::Declaration& declaration : syntax::Parse(spec_.files, index).declarations) {
      // `remove import` names no header, and is an error for Apply to report.
      const bool is_edit = declaration.edit != syntax::Declaration::Edit::kNone;
      const std::string keyword = is_edit ? "" : declaration.keyword.text;
      if (keyword == "language") {
        CheckVersion(declaration.message[0]);
      } else if (keyword == "confirmed") {
        for (const syntax::Term& release : declaration.message) {
          if (index == 0) spec_.confirmed.push_back(release.text);
        }
      } else if (keyword == "covers") {
        for (const syntax::Term& ends : declaration.message) {
          const ReleaseRange range = ReadRange(ends);
          if (index == 0) spec_.covers.push_back(range);
        }
      } else if (keyword == "import" || keyword == "extends") {
        if (keyword == "extends" && std::exchange(extends, true)) {
          Fail("duplicate", declaration.keyword.span, "a spec extends at most one other");
        }
        Import(declaration.message[0], is_bundled);
      } else {
        declarations_.Apply(std::move(declaration), spec_.files);
      }
    }
    open_.pop_back();
  }

 private:
  [[noreturn]] void Fail(const char* code, Span span, const std::string& message) const {
    throw InputError({code, spec_.Locate(span), message});
  }

  static std::string Identity(const std::string& path, bool is_bundled) {
    return is_bundled ? "bundled " + path : fs::absolute(path).lexically_normal().string();
  }

  void CheckVersion(const syntax::Term& version) const {
    if (version.text == std::to_string(kLanguageVersion)) return;
    Fail(
        "version", version.span,
        fmt::format("this trampc reads language {}, not {}", kLanguageVersion, Clip(version.text)));
  }

  Release ReadRelease(const syntax::Term& text) const {
    if (const std::optional<Release> release = ParseRelease(text.text)) return *release;
    Fail("release", text.span, R"(a release is three numbers, such as "2.4.10", or "2.4.*")");
  }

  ReleaseRange ReadRange(const syntax::Term& ends) const {
    ReleaseRange range{ReadRelease(ends.children.front()), ReadRelease(ends.children.back())};
    if (range.first.is_end_of_series()) range.first = range.first.FirstOfSeries();
    if (range.last < range.first) Fail("release", ends.span, "this range ends before it begins");
    return range;
  }

  void Import(const syntax::Term& name, bool importer_is_bundled) {
    const fs::path wanted = name.text.ends_with(".tramp") ? name.text : name.text + ".tramp";
    const fs::path importer = spec_.files[name.span.file].path;
    const std::string beside = (importer.parent_path() / wanted).lexically_normal();
    if (!importer_is_bundled && name.text.size() < 256) {
      if (std::optional<std::string> text = sources_.read(beside)) {
        return LoadOnce({beside, std::move(*text)}, false, name.span);
      }
    }
    std::vector<std::string> stems;
    for (const SourceFile& file : sources_.bundled) {
      if (NamesBundledFile(name.text, file.path)) return LoadOnce(file, true, name.span);
      stems.push_back(fs::path(file.path).stem());
    }
    // The spec whose name is most like a release's is often not the one that covers it.
    const std::string hint = ParseReleaseName(name.text)
                                 ? "; `trampc specs` lists which one covers a release"
                                 : Suggest(name.text, stems);
    Fail("import", name.span,
         fmt::format("there is no file {} and no bundled spec of that name{}", Clip(beside), hint));
  }

  void LoadOnce(SourceFile file, bool is_bundled, Span span) {
    const std::string identity = Identity(file.path, is_bundled);
    if (std::ranges::find(open_, identity) != open_.end()) {
      Fail("import", span, fmt::format("{} imports or extends itself", file.path));
    }
    if (open_.size() >= limits::kImportDepth) {
      Fail("limit", span, fmt::format("imports nest more than {} deep", limits::kImportDepth));
    }
    if (!loaded_.contains(identity)) Load(std::move(file), is_bundled);
  }

  const SpecSources& sources_;
  Spec& spec_;
  Declarations& declarations_;
  std::vector<std::string> open_;
  std::set<std::string> loaded_;
  size_t total_bytes_ = 0;
};

}  // namespace

void LoadWithImports(const std::string& path, const SpecSources& sources, Spec& spec,
                     Declarations& declarations) {
  std::optional<std::string> text = sources.read(path);
  if (!text) throw UsageError(fmt::format("cannot read {}: No such file or directory", path));
  Loader(sources, spec, declarations).Load({path, std::move(*text)}, false);
}

}  // namespace resolve
}  // namespace trampc
