/* What became of a call. */
struct jit_result {
	enum jit_status status;
	size_t size; /* Of the code, if the status is JIT_OK or JIT_TOO_SMALL. */
	size_t entry; /* Where in the code callers come in. */
	const char *message; /* Why not; jit_describe fills its {} with the values. */
	struct {
		const char *text; /* If it is NULL, the value is the number. */
		int64_t number;
		unsigned base;
	} values[JIT_MOST_VALUES];
};

/*
 * Writes the code to `buffer`, and nothing past its `capacity`. If `buffer` is NULL, it only
 * measures. Unless the status is JIT_OK, what the buffer holds means nothing.
 */
static inline enum jit_status jit_emit(const struct jit_inputs *in, void *buffer, size_t capacity,
				       struct jit_result *result);

/* Gives the frame of the code that jit_emit would write. It is filled in only with JIT_OK. */
static inline enum jit_status jit_lay_out(const struct jit_inputs *in, struct jit_frame *frame,
					  struct jit_result *result);

/* The error that the spec names for a refusal, such as "EINVAL". NULL for any other status. */
static inline const char *jit_error(enum jit_status status)
{
#define JIT_ERROR_OF_(refusal, error) if (status == refusal) return #error;
	JIT_REFUSALS(JIT_ERROR_OF_)
#undef JIT_ERROR_OF_
	(void)status;
	return NULL;
}

static inline void jit_add_letter_(char *text, size_t capacity, size_t *length, int letter)
{
	if (++*length < capacity) {
		text[*length - 1] = (char)letter;
		text[*length] = 0;
	}
}

static inline void jit_add_digits_(char *text, size_t capacity, size_t *length, uint64_t number,
				   unsigned base)
{
	uint64_t unit = 1;
	while (number / unit >= base)
		unit *= base;
	for (; unit > 0; unit /= base)
		jit_add_letter_(text, capacity, length, "0123456789abcdef"[number / unit % base]);
}

/* Writes the message with its values as snprintf would, and returns its whole length. */
static inline size_t jit_describe(const struct jit_result *result, char *text, size_t capacity)
{
	size_t length = 0;
	int next = 0;
	if (capacity > 0)
		text[0] = 0;
	for (const char *at = result->message; *at; at++) {
		if (at[0] != '{' || at[1] != '}') {
			jit_add_letter_(text, capacity, &length, *at);
			continue;
		}
		const char *value = result->values[next].text;
		uint64_t number = (uint64_t)result->values[next].number;
		unsigned base = result->values[next++].base;
		at++;
		if (!value) {
			bool is_negative = base == 10 && number >> 63;
			if (is_negative)
				jit_add_letter_(text, capacity, &length, '-');
			jit_add_digits_(text, capacity, &length, is_negative ? 0 - number : number, base);
		}
		for (; value && *value; value++) {
			unsigned char letter = (unsigned char)*value;
			if ((letter >= ' ' || letter == '\t') && letter != 0x7f) {
				jit_add_letter_(text, capacity, &length, letter);
				continue;
			}
			jit_add_letter_(text, capacity, &length, '\\');
			jit_add_letter_(text, capacity, &length, 'x');
			jit_add_digits_(text, capacity, &length, letter / 16, 16);
			jit_add_digits_(text, capacity, &length, letter % 16, 16);
		}
	}
	return length;
}
