static uint64_t next(void)
{
	static size_t line;
	static const char *at = "";
	char *end;
	if (!*at)
		at = cases[line++];
	const uint64_t number = strtoull(at, &end, 16);
	at = end;
	return number;
}

/* Each list and each buffer is a block of its own, so that a sanitizer sees any access past it. */
static void **blocks;
static size_t block_count;

static void *take(size_t size)
{
	void *block = calloc(1, size ? size : 1);
	blocks = (void **)realloc(blocks, (block_count + 1) * sizeof *blocks);
	if (!block || !blocks)
		abort();
	return blocks[block_count++] = block;
}

static const char *next_text(void)
{
	const size_t length = (size_t)next();
	char *text = (char *)take(length + 1);
	for (size_t i = 0; i < length; i++)
		text[i] = (char)next();
	return text;
}

/* READERS */

static void expect(bool holds, const char *what)
{
	if (holds)
		return;
	fflush(stdout);
	fprintf(stderr, "the emitter is wrong: %s\n", what);
	exit(2);
}

/* The buffer is followed by a byte that must stay as it is. */
static unsigned char *emit_into(const struct jit_inputs *in, size_t capacity,
				const struct jit_result *measured)
{
	unsigned char *buffer = (unsigned char *)take(capacity + 1);
	const bool fits = measured->status != JIT_OK || capacity >= measured->size;
	struct jit_result result;
	memset(buffer, 0xa5, capacity + 1);
	jit_emit(in, buffer, capacity, &result);
	expect(buffer[capacity] == 0xa5, "it wrote past its buffer");
	expect(result.status == (fits ? measured->status : JIT_TOO_SMALL), "its status changed");
	expect(measured->status != JIT_OK || result.size == measured->size, "its size changed");
	return buffer;
}

int main(void)
{
	int status = 0;
	(void)next_text;
	for (size_t count = 0; next(); count++) {
		struct jit_inputs *in = (struct jit_inputs *)take(sizeof *in);
		struct jit_result result;
		read_inputs(in);
		jit_emit(in, NULL, 0, &result);
		emit_into(in, count % (result.size + 64), &result);
		if (result.status == JIT_OK) {
			emit_into(in, result.size - (result.size > 0), &result);
			const unsigned char *code = emit_into(in, result.size, &result);
			for (size_t i = 0; i < result.size; i++) {
				putchar("0123456789abcdef"[code[i] >> 4]);
				putchar("0123456789abcdef"[code[i] & 15]);
			}
			putchar('\n');
		} else {
			const size_t size = jit_describe(&result, NULL, 0) + 1;
			char *reason = (char *)take(size);
			jit_describe(&result, reason, size);
			if (jit_error(result.status))
				printf("refused: %s: %s\n", jit_error(result.status), reason);
			else
				printf("fault: %s\n", reason);
			status = 1;
		}
		while (block_count > 0)
			free(blocks[--block_count]);
	}
	free(blocks);
	return status;
}
