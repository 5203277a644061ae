// The declarations of a spec and its ancestors, after `replace`, `amend` and `remove`.
#pragma once

#include <list>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "compiler/syntax/tree.h"

namespace trampc::resolve {

struct Definition : syntax::Declaration {
  std::shared_ptr<const Definition> replaced;  // What `super` means.
};

class Declarations {
 public:
  void Apply(syntax::Declaration declaration, const std::vector<SourceFile>& files);

  const Definition* Find(const std::string& keyword, const std::string& name = "") const;
  // In the order of their first appearance.
  std::vector<const Definition*> All(std::string_view keyword) const;
  std::vector<std::string> Names(std::string_view keyword) const;

  std::set<uint32_t> bundled_files;  // Indices of Spec::files.

 private:
  using Key = std::pair<std::string, std::string>;  // Keyword and name.

  std::list<Definition>::iterator Require(const Key& key, Span span,
                                          const std::vector<SourceFile>& files);

  std::list<Definition> in_order_;
  std::map<Key, std::list<Definition>::iterator> by_name_;
};

const syntax::Clause* FindClause(const std::vector<syntax::Clause>& clauses,
                                 std::string_view keyword);

}  // namespace trampc::resolve
