#include "compiler/diff/repository.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "compiler/resolve/resolve.h"
#include "compiler/source/text.h"

namespace trampc {
namespace {

namespace fs = std::filesystem;

// The same for a file however its folder is reached.
fs::path Absolute(const std::string& path) {
  const fs::path whole = fs::absolute(path).lexically_normal();
  std::error_code error;
  const fs::path folder = fs::weakly_canonical(whole.parent_path(), error);
  return error ? whole : folder / whole.filename();
}

bool Selects(const std::string& wanted, const std::string& path) {
  return fs::path(path).stem() == wanted ||
         *Absolute(path).lexically_relative(Absolute(wanted)).begin() != "..";
}

// The .tramp files of one version of the repository.
struct Tree {
  Tree(GitRevision& revision, GitRevision::When when, const std::vector<SourceFile>& bundled) {
    const std::vector<std::string> paths = revision.Specs(when);
    std::set<fs::path> imported;
    for (const std::string& path : paths) {
      const auto note_imports = [&](const std::string& file) {
        if (file != path) imported.insert(Absolute(file));
        return revision.Read(when, file);
      };
      try {
        texts.emplace(path, "");
        const std::optional<std::string> text = revision.Read(when, path);
        texts[path] = text.value_or("");
        if (text) specs.emplace(path, ResolveSpec(path, {note_imports, bundled}));
      } catch (const InputError& error) {
        errors.emplace(path, error);
      } catch (const UsageError& error) {
        unread.emplace(path, error.what());
      }
    }
    // A file that is imported, and makes no frame, view or code alone, is part of other specs.
    for (const std::string& path : paths) {
      const auto spec = specs.find(path);
      const bool is_whole =
          spec != specs.end() &&
          !(spec->second.slots.empty() && spec->second.views.empty() && spec->second.code.empty());
      if (is_whole || !imported.contains(Absolute(path))) continue;
      specs.erase(path);
      parts.insert(Absolute(path));
    }
  }

  // Is it a file that some spec which loads is made of?
  bool Uses(const std::string& path) const {
    return std::ranges::any_of(specs, [&](const auto& spec) {
      return std::ranges::count(spec.second.files, path, &SourceFile::path) > 0;
    });
  }

  std::map<std::string, std::string> texts;
  std::map<std::string, Spec> specs;
  std::map<std::string, std::string> unread;  // Why it, or a file that it imports, is out of reach.
  std::map<std::string, InputError> errors;
  std::set<fs::path> parts;
};

// A spec that worked at the revision must work now, as must a file of the repository's own that is
// new or edited.
void RequireResolved(const GitRevision& revision, const Tree& then, const Tree& now,
                     const std::function<bool(const std::string&)>& is_wanted) {
  for (const Tree* tree : {&now, &then}) {
    for (const auto& [path, reason] : tree->unread) {
      if (is_wanted(path)) throw UsageError(fmt::format("cannot compare {}: {}", path, reason));
    }
  }
  for (const auto& [path, error] : now.errors) {
    if (is_wanted(path) && then.specs.contains(path)) throw error;
  }
  for (const auto& [path, error] : now.errors) {
    const auto old_text = then.texts.find(path);
    const bool is_edited = old_text == then.texts.end() || old_text->second != now.texts.at(path);
    if (is_wanted(path) && is_edited && !now.parts.contains(Absolute(path)) &&
        !revision.IsInSubmodule(path))
      throw error;
  }
}

// From each new path to the old one. Git only sees the renames that it has been told of.
std::map<std::string, std::string> PairFiles(const Tree& then, const Tree& now,
                                             const std::map<std::string, std::string>& renames) {
  std::map<std::string, std::string> pairs;
  std::set<std::string> taken;
  std::vector<std::string> old_paths;
  for (const auto& [path, text] : then.texts) {
    const bool is_broken =
        (then.errors.contains(path) && !then.Uses(path)) || then.unread.contains(path);
    if (then.specs.contains(path) || is_broken) old_paths.push_back(path);
  }
  const auto pair_by = [&](const auto& belong_together) {
    for (const auto& [path, spec] : now.specs) {
      for (const std::string& old_path : old_paths) {
        const bool stays_broken = then.errors.contains(old_path) && now.errors.contains(old_path);
        if (pairs.contains(path) || taken.contains(old_path) || stays_broken ||
            !belong_together(old_path, path))
          continue;
        pairs[path] = old_path;
        taken.insert(old_path);
      }
    }
  };
  using Path = const std::string&;
  pair_by([](Path from, Path to) { return from == to; });
  pair_by([&](Path from, Path to) { return renames.contains(to) && renames.at(to) == from; });
  pair_by([&](Path from, Path to) { return then.texts.at(from) == now.texts.at(to); });
  pair_by([](Path from, Path to) { return fs::path(from).filename() == fs::path(to).filename(); });
  return pairs;
}

// Nothing can be said of a spec whose old version does not load.
[[noreturn]] void FailAsOldVersion(const GitRevision& revision, const Tree& then,
                                   const std::string& path) {
  if (then.unread.contains(path))
    throw UsageError(fmt::format("cannot compare {}: {}", path, then.unread.at(path)));
  Diagnostic cause = then.errors.at(path).diagnostic();
  cause.message = fmt::format("cannot compare {}, which does not load at {}: {}", path,
                              Clip(revision.name()), cause.message);
  throw InputError(std::move(cause));
}

}  // namespace

Review ReviewRevision(GitRevision& revision, const std::vector<std::string>& wanted,
                      const std::vector<SourceFile>& bundled, const DiffOptions& options) {
  const Tree then(revision, GitRevision::When::kThen, bundled);
  const Tree now(revision, GitRevision::When::kNow, bundled);
  for (const std::string& name : wanted) {
    const auto is_selected = [&](const auto& file) { return Selects(name, file.first); };
    // Reading it says why, if it lies in a submodule that is not at hand.
    if (std::ranges::none_of(now.texts, is_selected) && revision.IsInSubmodule(name + "/."))
      revision.Read(GitRevision::When::kNow, name);
    if (now.errors.contains(name) && !now.parts.contains(Absolute(name))) throw now.errors.at(name);
    if (std::ranges::none_of(then.texts, is_selected) &&
        std::ranges::none_of(now.texts, is_selected))
      throw UsageError(fmt::format("`{}` names no .tramp file of this repository", Clip(name)));
  }
  const auto is_wanted = [&](const std::string& path) {
    return wanted.empty() || std::ranges::any_of(wanted, [&](const std::string& name) {
             return Selects(name, path);
           });
  };
  // A part stands for the specs that import it.
  const auto is_affected = [&](const Spec& spec) {
    return is_wanted(spec.files[0].path) ||
           std::ranges::any_of(spec.files, [&](const SourceFile& file) {
             const fs::path path = Absolute(file.path);
             return (now.parts.contains(path) || then.parts.contains(path)) && is_wanted(file.path);
           });
  };
  RequireResolved(revision, then, now, [&](const std::string& path) {
    return is_wanted(path) || (then.specs.contains(path) && is_affected(then.specs.at(path)));
  });

  Review review{revision.name()};
  for (const auto& [submodule, reason] : revision.UnreadSubmodules()) {
    const std::string folder = Absolute(submodule).string() + "/";
    const auto is_inside = [&](const auto& spec) {
      return Absolute(spec.first).string().starts_with(folder) && is_affected(spec.second);
    };
    // Its specs would seem to be added, or deleted.
    if (std::ranges::any_of(now.specs, is_inside) || std::ranges::any_of(then.specs, is_inside))
      throw UsageError(reason);
    if (is_wanted(submodule)) review.left_out.push_back(reason);
  }
  std::vector<Diff>& diffs = review.diffs;
  const auto add = [&](Diff diff, const std::string& from, const std::string& to) {
    diff.before_name = from;
    diff.after_name = to;
    if (from != to) diff.status = Diff::Status::kRenamed;
    diffs.push_back(std::move(diff));
  };
  const std::map<std::string, std::string> pairs = PairFiles(then, now, revision.Renames());
  std::map<std::string, Spec> deleted = then.specs;
  for (const auto& [path, spec] : now.specs) {
    const auto pair = pairs.find(path);
    if (pair == pairs.end()) {
      if (is_affected(spec)) add(DiffOfWholeSpec(spec, Diff::Status::kAdded), path, path);
      continue;
    }
    if (deleted.erase(pair->second) == 0) {
      if (is_affected(spec)) FailAsOldVersion(revision, then, pair->second);
      continue;
    }
    const Spec& old_spec = then.specs.at(pair->second);
    if (is_affected(spec) || is_affected(old_spec))
      add(DiffSpecs(old_spec, spec, options), pair->second, path);
  }
  for (const auto& [path, spec] : deleted) {
    if (is_affected(spec)) add(DiffOfWholeSpec(spec, Diff::Status::kDeleted), path, path);
  }
  std::ranges::stable_sort(diffs, std::greater(), &Diff::verdict);
  return review;
}

}  // namespace trampc
