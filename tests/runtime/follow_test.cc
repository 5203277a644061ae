// What becomes of the hooks when a program starts another.
#include "tests/runtime/hooked.h"

namespace trampc::testing {
namespace {

constexpr const char* kStarter = R"(
  #define _GNU_SOURCE
  #include <fcntl.h>
  #include <spawn.h>
  #include <stdlib.h>
  #include <sys/wait.h>
  #include <unistd.h>
  int main(int argc, char **argv) {
    char *none[] = {0}, *command[] = {"./leaf", 0};
    int child;
    closefrom(3);
    posix_spawn(&child, *command, 0, 0, command, none), wait(0);
    if (vfork() == 0) execve(*command, command, none), _exit(1);
    wait(0);
    if (fork() == 0) fexecve(open(*command, O_RDONLY), command, none), _exit(1);
    wait(0);
    clearenv();
    system(*command);
    clearenv();
    execl("absent", "absent", NULL);
    execl(*command, *command, NULL);
  })";

struct Family : Hooked {
  Family() {
    Build("leaf.c",
          "__attribute__((noipa)) int work(int n) { return n; } int main(int argc, char **argv) { "
          "return work(argc); }",
          std::string("gcc leaf.c -o leaf") + kPatchable);
  }
  const std::string hook = Showing("fentry/work");
};

TEST_CASE_FIXTURE(Family, "--follow reaches children, however they are started") {
  CHECK(Said(hook, "sh -c './leaf; ./leaf a | cat; exec env -i ./leaf a b'", "--follow") ==
        "1 2 3 ");
  Build("a.c", kStarter, "gcc -w a.c");
  const Outcome outcome = Under(hook, "./a.out", "--follow");
  CHECK(outcome.out + outcome.err == "1 1 1 1 1 ");
  CHECK(outcome.status == 1);
  CHECK(Said(hook, "sh -c '(sleep 0.2; ./leaf late) &' 2>/dev/null | cat", "--follow") == "2 ");
  CHECK(Said(hook, R"(/usr/bin/python3 -c 'import subprocess; subprocess.run("./leaf", env={})')",
             "--follow") == "1 ");
}

TEST_CASE_FIXTURE(Family, "--follow says what it did not reach") {
  const std::string hooks = hook + Showing("fentry/wrok") + Showing("?fentry/optional");
  for (const std::string shell : {"sh", "bash"}) {
    CHECK(Said(hooks, shell + " -c './leaf; true'", "--follow") ==
          "1 trampc: warning: no process has hooked a function that matches `wrok`\n");
  }
  Output("gcc -static leaf.c -o static; gcc leaf.c -o plain");
  CHECK(Said(hook, "sh -c './static; ./leaf'", "--follow") ==
        "1 trampc: warning: the hooks cannot follow into ./static: it is linked statically; link "
        "it without -static\n");
  CHECK(Under(hook, "sh -c 'ulimit -f 100; ./leaf a b c'", "--follow").status == 4);
  const Outcome refused = Under(hook, "sh -c './plain; ./plain a b'", "--follow");
  CHECK(refused.status == 3);
  CHECK(refused.err.find("cannot hook") == refused.err.rfind("cannot hook"));
  CHECK(Contains(refused.err, "warning: cannot hook `work` in plain: its signature is unknown"));
  CHECK(Under(Showing("fentri/work"), "sh -c 'exit 5'", "--follow").status == 1);
}

TEST_CASE_FIXTURE(Family, "a warning arrives whole where the program has redirected its errors") {
  Output("gcc -static leaf.c -o static");
  CHECK(Said(hook, "bash -c './leaf; ./static 2> log; cat log; echo after' > all 2>&1; cat all",
             "--follow") ==
        "1 trampc: warning: the hooks cannot follow into ./static: it is linked statically; link "
        "it without -static\nafter\n");
  CHECK(Said(Showing("?fentry/work"), "sh -c 'exec ./leaf 2> /dev/null' 2>&1 | cat")
            .starts_with("trampc: warning: the hooks end at the exec of ./leaf"));
}

TEST_CASE_FIXTURE(Family, "a program that cannot read the runtime starts without it") {
  const std::string said = Said(hook, "sh -c './leaf; mv cache gone; /usr/bin/printenv LD_PRELOAD'",
                                "export XDG_CACHE_HOME=$PWD/cache LD_PRELOAD=libm.so.6; --follow");
  CHECK_MESSAGE(said.starts_with("1 libm.so.6\ntrampc: warning: the hooks cannot follow into "
                                 "/usr/bin/printenv: it cannot read "),
                said);
  CHECK_FALSE(Contains(said, "ld.so"));
}

TEST_CASE_FIXTURE(Family, "without it, the first exec that ends the hooks is mentioned") {
  const std::string optional = Showing("?fentry/work");
  CHECK(Said(optional, "sh -c 'absent 2>/dev/null; ./leaf; exec ./leaf'") ==
        "trampc: warning: the hooks end at the exec of ./leaf; --follow keeps them\n");
  CHECK(Under(optional, R"sh(sh -c 'echo "[$(./leaf 2>&1)]"')sh").out == "[]\n");
  CHECK(Contains(Said(hook, "sh -c ./leaf"), "give --follow"));
}

TEST_CASE_FIXTURE(Family, "a fork never waits for the runtime, nor does its child") {
  // Its handler is older than the runtime's, so it runs later, and waits for a thread that loads.
  Write("locked.c", R"(
    #include <dlfcn.h>
    #include <pthread.h>
    #include <unistd.h>
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    static void lock(void) { pthread_mutex_lock(&mutex); }
    static void unlock(void) { pthread_mutex_unlock(&mutex); }
    __attribute__((constructor)) static void start(void) { pthread_atfork(lock, unlock, unlock); }
    void *load(void *unused) { for (;; usleep(100)) lock(), dlclose(dlopen("libm.so.6", RTLD_NOW)), unlock(); })");
  Build("a.c", R"(
    #define _GNU_SOURCE
    #include <pthread.h>
    #include <sys/wait.h>
    #include <unistd.h>
    void *load(void *);
    int main(void) {
      pthread_t thread;
      pthread_create(&thread, 0, load, 0);
      for (int i = 0, status; i < 60; ++i) {
        if ((i % 4 == 0 ? fork() : _Fork()) == 0) execl("/bin/true", "true", NULL);
        if (wait(&status) < 0 || status != 0) return 1;
      }
      _exit(0);
    })",
        "cc -shared -fPIC locked.c -o locked.so; cc a.c ./locked.so");
  Under(Showing("?fentry/work"));
  CHECK(Run("timeout -s KILL 100 trampc run --follow hooks.c -- ./a.out").status == 0);
}

}  // namespace
}  // namespace trampc::testing
