/* What <trampc/runtime.h> promises. */
#include <pthread.h>

#include "scenario.h"

static char trace[64];
static int bodies;

TARGET long add(long a, long b) { return ++bodies, a + b; }
TARGET long add_one(long a) { return a + 1; }
TARGET double ratio(double a) { return a / 2; }

/* Its loop to its first instruction cannot be moved, as it has a call. */
long add_bare(long a);
__asm__(
    ".pushsection .text\n .type add_bare, @function\n add_bare:\n"
    "lea 2(%rdi), %rax\n call 2f\n ret\n 2: jo add_bare\n ret\n"
    ".size add_bare, . - add_bare\n .popsection");

static int note(uint64_t* ctx) {
  trace[strlen(trace)] = (char)tramp_attach_cookie(ctx);
  return 0;
}

static struct tramp_request noting(enum tramp_kind kind, const char* function, char letter) {
  struct tramp_request wanted = request(kind, function, note);
  wanted.cookie = (uint64_t)letter;
  return wanted;
}

static int traced(const char* expected) {
  const int same = strcmp(trace, expected) == 0;
  if (!same) fprintf(stderr, "trace: %s\n", trace);
  memset(trace, 0, sizeof trace);
  return same;
}

SCENARIO(several_hooks_with_cookies) {
  const struct tramp_request wanted[] = {
      noting(TRAMP_FEXIT, "add", 'x'), noting(TRAMP_FENTRY, "add", 'a'),
      noting(TRAMP_FSESSION, "add", 's'), noting(TRAMP_FENTRY, "add", 'b')};
  struct tramp_link* links[4];
  CHECK(tramp_attach(wanted, 4, links) == TRAMP_OK);
  CHECK(add(2, 3) == 5 && traced("asbxs"));
  detach(links[1]);
  CHECK(add(2, 3) == 5 && traced("sbxs"));
  CHECK(tramp_detach(links + 2, 2, -1) == TRAMP_OK);
  CHECK(add(2, 3) == 5 && traced("x"));
  detach(links[0]);
  CHECK(add(2, 3) == 5 && traced(""));
}

static int inspect(uint64_t* ctx) {
  CHECK(tramp_func_ip(ctx) == (uintptr_t)add && strcmp(tramp_func_name(ctx), "add") == 0);
  CHECK(ctx[-1] == 2 && tramp_arg(ctx, 1) == 3 && tramp_arg(ctx, 2) == 0 && tramp_ret(ctx) == 5);
  return note(ctx);
}

SCENARIO(context_and_attach_by_address) {
  struct tramp_request wanted = request(TRAMP_FEXIT, NULL, inspect);
  wanted.address = (const void*)add;
  wanted.cookie = 'i';
  attach_request(wanted);
  CHECK(add(2, 3) == 5 && traced("i"));
}

static long fail_on_zero(uint64_t* ctx) { return ctx[0] == 0 ? -5 : 0; }
static int expect_failure_seen(uint64_t* ctx) {
  CHECK((long)tramp_ret(ctx) == (ctx[0] == 0 ? -5 : 3));
  return 0;
}

SCENARIO(modify_return) {
  struct tramp_request wanted = request(TRAMP_FMOD_RET, "add", NULL);
  wanted.modify = fail_on_zero;
  struct tramp_link* link = attach_request(wanted);
  struct tramp_link* after = attach(TRAMP_FEXIT, "add", expect_failure_seen);
  CHECK(add(0, 2) == -5 && bodies == 0 && add(1, 2) == 3 && bodies == 1);
  detach(after);
  detach(link);
  CHECK(add(0, 2) == 2);
  wanted.function = "ratio";
  expect_failure(wanted, TRAMP_REFUSED, "fmod_ret");
}

SCENARIO(a_batch_is_all_or_nothing) {
  const struct tramp_request wanted[] = {noting(TRAMP_FENTRY, "add", 'a'),
                                         noting(TRAMP_FENTRY, "add_on", 'b')};
  struct tramp_link* links[2];
  CHECK(tramp_attach(wanted, 2, links) == TRAMP_NOT_FOUND);
  CHECK(strstr(tramp_error(), "did you mean `add_one`") != NULL);
  CHECK(add(1, 1) == 2 && traced("") && tramp_image_count() == 0);
  CHECK(tramp_attach(wanted, 1, links) == TRAMP_OK && add(1, 1) == 2 && traced("a"));
}

static void keep_warning(const char* message, void* user) { strcat(user, message); }

SCENARIO(a_glob_skips_what_a_name_refuses) {
  expect_failure(noting(TRAMP_FENTRY, "add_bare", 'a'), TRAMP_REFUSED,
                 "loops back to its first instruction");
  char warnings[1000] = "";
  tramp_on_warning(keep_warning, warnings);
  CHECK(tramp_link_functions(attach_request(noting(TRAMP_FENTRY, "add*", 'a'))) == 2);
  CHECK(strstr(warnings, "`add_bare`") != NULL);
  CHECK(add_bare(add_one(add(1, 1))) == 5 && traced("aa"));
}

SCENARIO(bad_requests) {
  struct tramp_request wanted = request(TRAMP_FENTRY, "add", NULL);
  expect_failure(wanted, TRAMP_INVALID, "no hook");
  expect_failure(request((enum tramp_kind)9, "add", note), TRAMP_INVALID, "kind");
  expect_failure(request(TRAMP_FENTRY, NULL, note), TRAMP_INVALID, "name or its address");
  wanted.hook = note;
  wanted.prototype = "long add(widget a)";
  expect_failure(wanted, TRAMP_INVALID, "widget");
  attach(TRAMP_FENTRY, "add", note);
  wanted.prototype = "long add(double)";
  expect_failure(wanted, TRAMP_REFUSED, "another prototype");
  wanted = request(TRAMP_FENTRY, NULL, note);
  wanted.address = trace;
  expect_failure(wanted, TRAMP_NOT_FOUND, "starts at");

  struct tramp_link* twice[2];
  twice[0] = twice[1] = attach(TRAMP_FEXIT, "add", note);
  errno = EDOM;
  CHECK(tramp_detach(twice, 2, 0) == TRAMP_INVALID && errno == EDOM);
}

SCENARIO(images_are_named_and_read_with_bounds) {
  detach(attach(TRAMP_FENTRY, "add", note));
  attach(TRAMP_FEXIT, "add", note);
  struct tramp_image image;
  CHECK(tramp_image_count() == 2 && tramp_image_info(2, &image) == TRAMP_INVALID);
  CHECK(tramp_image_info(1, &image) == TRAMP_OK && strcmp(image.name, "tramp_add.1") == 0);
  CHECK(tramp_image_info(0, &image) == TRAMP_OK && strcmp(image.name, "tramp_add") == 0);

  char bytes[4096];
  size_t copied;
  CHECK(tramp_image_read(0, 0, bytes, sizeof bytes, &copied) == TRAMP_OK && copied == image.size);
  CHECK(memcmp(bytes, (const void*)image.address, copied) == 0);
  CHECK(tramp_image_read(0, image.size - 3, bytes, SIZE_MAX, &copied) == TRAMP_OK && copied == 3);
  CHECK(tramp_image_read(0, image.size, bytes, 1, &copied) == TRAMP_INVALID && copied == 0);
  CHECK(tramp_image_read(0, UINT64_MAX, bytes, 2, &copied) == TRAMP_INVALID);
}

SCENARIO(nothing_stays_writable_and_executable) {
  attach(TRAMP_FENTRY, "add", note);
  attach(TRAMP_FENTRY, "add_one", note);
  FILE* maps = fopen("/proc/self/maps", "r");
  char line[4200];
  while (fgets(line, sizeof line, maps) != NULL) CHECK(strstr(line, " rwx") == NULL);
}

SCENARIO(detach_restores_the_entry_and_endbr_stays_first) {
  unsigned char before[9];
  memcpy(before, (const void*)add, sizeof before);
  long (*volatile pointer)(long, long) = add;
  struct tramp_link* link = attach_request(noting(TRAMP_FEXIT, "add", 'x'));
  CHECK(pointer(1, 2) == 3 && traced("x") && memcmp(before, (const void*)pointer, 9) != 0);
#ifdef __CET__
  CHECK(memcmp((const void*)pointer, "\xf3\x0f\x1e\xfa", 4) == 0);
#endif
  detach(link);
  CHECK(memcmp(before, (const void*)pointer, sizeof before) == 0);
}

static void* attach_and_detach(void* name) {
  for (int i = 0; i < 100; ++i) detach(attach(TRAMP_FENTRY, name, note));
  return NULL;
}

SCENARIO(attach_from_several_threads) {
  pthread_t threads[3];
  for (int i = 0; i < 3; ++i) pthread_create(&threads[i], NULL, attach_and_detach, "add");
  for (int i = 0; i < 3; ++i) pthread_join(threads[i], NULL);
  CHECK(add(1, 1) == 2 && traced("") && tramp_image_count() <= 15);
}
