// `diff --against` in the checkouts that git can make, and its annotations for GitHub.
#include <doctest/doctest.h>

#include "compiler/source/text.h"
#include "tests/support/shell.h"

namespace trampc::testing {
namespace {

// `limit N` prints a spec that accepts up to N.
constexpr const char* kPreamble = R"(
export GIT_CONFIG_GLOBAL=/dev/null
git() { command git -c user.name=t -c user.email=t@example.org -c protocol.file.allow=always "$@"; }
commit() { git add -A && git commit -qm next; }
limit() { printf 'input n: 0..9\nframe { a: u64[n] }\nrequire few: n <= %s else E2BIG "full"\n' $1; }
)";

class Checkouts : public Scratch {
 public:
  void Do(const std::string& script) const { Output(kPreamble + script); }

  Outcome Diff(const std::string& directory, const std::string& arguments) const {
    return Run("cd " + directory + " && trampc diff --against " + arguments);
  }

  void Expect(const std::string& directory, const std::string& arguments, int status,
              const std::string& said) const {
    const Outcome outcome = Diff(directory, arguments);
    INFO(directory, ": ", arguments, "\n", outcome.out, outcome.err);
    CHECK(outcome.status == status);
    CHECK(Contains(outcome.out + outcome.err, said));
    CHECK_FALSE(Contains(outcome.out, "(added)"));
    CHECK_FALSE(Contains(outcome.out, "(deleted)"));
  }

  // The last commit of `top` moves its submodule to one that lowers two limits.
  void MakeSubmodule() const {
    Do(R"(git init -q common; cd common; echo 'let most = 3' > most.tramp; limit 3 > own.tramp; commit
          cd ..; git init -q top; cd top; git submodule -q add ../common vendor
          { limit most; echo 'import "vendor/most"'; } > mine.tramp; commit
          cd ../common; echo 'let most = 2' > most.tramp; limit 2 > own.tramp; commit
          cd ../top; git -C vendor pull -q; commit)");
  }
};

constexpr const char* kRefuses = "`few` refuses";

TEST_CASE("a spec whose old version does not load is an error") {
  const Checkouts checkouts;
  checkouts.Do(R"(git init -q; limit most > a.tramp; { limit 3; echo 'import "made"'; } > b.tramp
                  limit 3 > c.tramp; echo made.tramp > .gitignore; commit
                  limit 3 > a.tramp; echo > made.tramp)");
  checkouts.Expect(".", "HEAD a.tramp", 1, "cannot compare a.tramp, which does not load at HEAD");
  checkouts.Expect(".", "HEAD b.tramp", 1, "there is no file made.tramp");
  checkouts.Expect(".", "HEAD c.tramp", 0, "identical");
  checkouts.Do("mkdir moved; mv a.tramp moved");
  checkouts.Expect(".", "HEAD moved", 1, "cannot compare a.tramp");
}

TEST_CASE("a submodule is read at the commit that the revision records") {
  const Checkouts checkouts;
  checkouts.MakeSubmodule();
  checkouts.Expect("top", "HEAD", 0, "identical: 2 specs");
  checkouts.Expect("top", "HEAD~ mine.tramp", 1, kRefuses);
  checkouts.Expect("top", "HEAD~ vendor/own.tramp", 1, kRefuses);
  checkouts.Expect("top/vendor", "HEAD~", 1, kRefuses);
  checkouts.Do("cd top; git worktree add -q ../linked; git submodule -q deinit vendor");
  checkouts.Expect("top", "HEAD~ mine.tramp", 1, kRefuses);
  checkouts.Expect("linked", "HEAD~ mine.tramp", 1, kRefuses);
}

TEST_CASE("a submodule whose commit is not at hand is named") {
  const Checkouts checkouts;
  checkouts.MakeSubmodule();
  checkouts.Do("git clone -q top bare");
  checkouts.Expect("bare", "HEAD~", 2, "the submodule vendor is not checked out");
  checkouts.Expect("bare", "HEAD~ vendor/own.tramp", 2, "the submodule vendor is not checked out");
  checkouts.Do("git clone -q top thin; git clone -q --depth 1 file://$PWD/common thin/vendor");
  checkouts.Expect("thin", "HEAD~ mine.tramp", 2, "the submodule vendor lacks commit");
  checkouts.Expect("thin", "HEAD~ vendor", 2, "the submodule vendor lacks commit");
  checkouts.Do(
      "cd bare; git checkout -q HEAD~; limit 3 > mine.tramp; commit; git update-index "
      "--cacheinfo 160000,$(git -C ../common rev-parse HEAD),vendor");
  checkouts.Expect("bare", "HEAD", 0, "identical (not exhaustive)");
}

TEST_CASE("sparse checkouts, linked worktrees, links and shallow clones") {
  const Checkouts checkouts;
  checkouts.Do(R"(git init -q top; cd top; mkdir a b; echo 'let most = 3' > b/most.tramp
                  limit 3 > b/other.tramp; ln -s ../b a/link
                  { limit most; echo 'import "link/most"'; } > a/mine.tramp; commit
                  echo 'let most = 2' > b/most.tramp; commit
                  git worktree add -q ../linked HEAD~; git sparse-checkout set a; cd ..
                  git clone -q --depth 1 file://$PWD/top shallow; limit 2 > linked/b/other.tramp)");
  checkouts.Expect("top", "HEAD", 0, "identical");
  checkouts.Expect("top/a", "HEAD~ mine.tramp", 1, kRefuses);
  checkouts.Expect("linked", "HEAD", 1, "breaking: b/other.tramp");
  checkouts.Expect("shallow", "HEAD", 0, "identical: 2 specs");
  checkouts.Expect("shallow", "HEAD~", 2, "this clone is shallow");
}

TEST_CASE("annotations name files of the repository, from its root") {
  const Checkouts checkouts;
  checkouts.Do(R"(limit most > outside.tramp; git init -q top; cd top; mkdir 'a,b'; cd 'a,b'
                  printf 'import "../../outside"\nlet most = 3\n' > mine.tramp; limit 3 > gone.tramp
                  commit; rm gone.tramp
                  printf 'import "../../outside"\nlet spare = 1\nlet most = 2\n' > mine.tramp)");
  for (const char* directory : {"top", "top/a,b"}) {
    const std::string out = checkouts.Diff(directory, "HEAD --format github").out;
    CHECK_MESSAGE(Contains(out, "\n::error file=a%2Cb/mine.tramp,line=3,col=1,title="), out);
    CHECK_MESSAGE(Contains(out, "\n::error title=breaking in gone"), out);
  }
}

TEST_CASE("annotations stay within GitHub's limits, and the log has the rest") {
  const Checkouts checkouts;
  checkouts.Do(R"sh(git init -q; for i in $(seq 10 24); do limit 3 > s$i.tramp; done; commit
                    for i in $(seq 10 24); do limit 2 > s$i.tramp; done
                    limit 2 | sed "s/full/$(printf '%%é%.0s' $(seq 1000))##[error]end/" > s10.tramp)sh");
  const std::string out = checkouts.Diff(".", "HEAD --format github").out;
  size_t errors = 0;
  for (const std::string_view line : Split(out, '\n')) {
    if (!line.starts_with("::error ")) continue;
    ++errors;
    CHECK(line.substr(line.find("::", 2) + 2).size() <= 4096);
  }
  CHECK(errors == 10);
  CHECK(Contains(out, "::error title=7 more"));
  CHECK(Contains(out, "\nerror: breaking in s24: few\n"));
  CHECK(Contains(out, "## [error]end"));
}

}  // namespace
}  // namespace trampc::testing
