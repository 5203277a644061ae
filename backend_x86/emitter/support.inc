/*
 * What emitters are made of. A blank line ends each definition, and an emitter gets only those
 * that it uses. The first new name in one is what it defines, and it may use only earlier ones.
 */

#ifdef __GNUC__
#define JIT_COPY __builtin_memcpy
#else
void *memcpy(void *, const void *, size_t);
#define JIT_COPY memcpy
#endif

/* Appends the bytes of a string. */
#define JIT_PUT(j, bytes) jit_put(j, bytes, sizeof(bytes) - 1)

/* Appends the bytes of a string, and then a number of `width` bytes. */
#define JIT_PUT_WITH(j, bytes, number, width) (JIT_PUT(j, bytes), jit_put_number(j, number, width))

/* Marks a value that has not been worked out. One that equals it is only worked out again. */
#define JIT_UNKNOWN (-0x7ffffffffffffffdLL)

/* Eight bytes of an argument or of the result, and where they travel. */
struct jit_word {
	const struct jit_argument *argument;
	int64_t index, part, lane, stack;
	int register_;
	bool in_register, by_reference;
};

/* Registers are given by their numbers, and each list ends in -1. */
struct jit_convention {
	int generals[17], vectors[33], results[17];
	int general_count, vector_count, skips, home_words;
	bool by_position;
	bool by_size; /* Every word counts as an integer, and the stack has no gaps. */
};

/* What a convention has given out so far, and what it had before the last argument. */
struct jit_cursor {
	int64_t arguments, words, generals, vectors, stack_words, stack_align;
	int64_t last_words, last_generals, last_vectors;
	int64_t last_stack; /* Where that argument lies; -1 if it is in registers. */
};

/* Until it is placed, the jumps to a label form two chains through their own fields. */
struct jit_label {
	int64_t offset; /* -1 until then. */
	size_t last_near, first_short, last_short; /* The ends of those fields, or 0. */
	int64_t farthest; /* Its offset, if all padding were at its longest. */
	uint32_t serial;
};

/* A jump that is short unless its label turns out to be too far. */
struct jit_jump {
	uint32_t label, number, farthest;
};

/* Where in the frame a register points. A dynamic slot begins a new section. */
struct jit_point {
	int32_t section; /* -1 if it is not known. */
	int32_t offset;
};

struct jit_bases {
	bool is_reached;
	struct jit_point of[16];
};

#define JIT_BASE(j, reg) ((j)->bases.of[(reg) & 15])

/*
 * Only the first trouble counts. The work goes on, with 0 for what was lacking. No value may depend
 * on the status: a list's span and its items must agree.
 */
static inline bool jit_refuse(struct jit_state *j, enum jit_status status, const char *message)
{
	if (j->result->status != JIT_OK)
		return false;
	j->result->status = status;
	j->result->message = message;
	return true;
}

static inline int64_t jit_fail(struct jit_state *j, const char *message)
{
	jit_refuse(j, JIT_FAULT, message);
	return 0;
}

static inline void jit_reject(struct jit_state *j, const char *message)
{
	jit_refuse(j, JIT_BAD_INPUT, message);
}

static inline void jit_show(struct jit_state *j, int index, const char *text, int64_t number,
			    unsigned base)
{
	j->result->values[index].text = text;
	j->result->values[index].number = number;
	j->result->values[index].base = base;
}

static inline bool jit_within(uint64_t number, int64_t low, int64_t high)
{
	return number - (uint64_t)low <= (uint64_t)high - (uint64_t)low;
}

static inline int64_t jit_in_range(struct jit_state *j, int64_t number, int64_t low, int64_t high,
				   const char *otherwise)
{
	return number >= low && number <= high ? number : jit_fail(j, otherwise);
}

static inline int64_t jit_overflow(struct jit_state *j)
{
	return jit_fail(j, "arithmetic overflows 64 bits or divides by zero");
}

static inline int64_t jit_add(struct jit_state *j, int64_t a, int64_t b)
{
	const int64_t most = 0x7fffffffffffffffLL;
	return (b > 0 ? a > most - b : a < -most - 1 - b) ? jit_overflow(j) : a + b;
}

static inline int64_t jit_subtract(struct jit_state *j, int64_t a, int64_t b)
{
	const int64_t most = 0x7fffffffffffffffLL;
	return (b < 0 ? a > most + b : a < -most - 1 + b) ? jit_overflow(j) : a - b;
}

static inline int64_t jit_multiply(struct jit_state *j, int64_t a, int64_t b)
{
	const int64_t product = (int64_t)((uint64_t)a * (uint64_t)b);
	if (a == -1)
		return jit_subtract(j, 0, b);
	return a == 0 || product / a == b ? product : jit_overflow(j);
}

static inline int64_t jit_divide(struct jit_state *j, int64_t a, int64_t b)
{
	return b == 0 ? jit_overflow(j) : b == -1 ? jit_subtract(j, 0, a) : a / b;
}

static inline int64_t jit_remainder(struct jit_state *j, int64_t a, int64_t b)
{
	return b == 0 || b == -1 ? 0 * jit_divide(j, a, b) : a % b;
}

static inline int64_t jit_shift_left(struct jit_state *j, int64_t a, int64_t b)
{
	return b < 0 || b > 62 ? jit_overflow(j) : jit_multiply(j, a, (int64_t)1 << b);
}

static inline int64_t jit_shift_right(struct jit_state *j, int64_t a, int64_t b)
{
	return b < 0 || b > 63 ? jit_overflow(j) : a >> b;
}

static inline uint64_t jit_displace(struct jit_state *j, uint64_t address, int64_t bytes)
{
	const uint64_t moved = address + (uint64_t)bytes;
	if (bytes < 0 ? moved > address : moved < address)
		jit_fail(j, "an address does not fit in 64 bits");
	return moved;
}

/* How many numbers there are from `first` to `last`. */
static inline int64_t jit_count_up(struct jit_state *j, int64_t first, int64_t last, int64_t most)
{
	const int64_t distance = jit_subtract(j, last, first);
	if (distance >= most)
		return jit_fail(j, "a range is too long");
	return distance < 0 ? 0 : distance + 1;
}

/* A value that takes a loop to find is worked out once. */
static inline int64_t jit_remember(struct jit_state *j, int index, int64_t value)
{
	return j->remembered[index] = value;
}

static inline const char *jit_text(const char *text)
{
	return text ? text : "";
}

static inline bool jit_same_text(const char *a, const char *b)
{
	for (; *a && *a == *b; a++)
		b++;
	return *a == *b;
}

/* Whatever their widths. */
static inline bool jit_same_register(int a, int b)
{
	return (a & 0xff) == (b & 0xff);
}

static inline int jit_resize(int reg, int width)
{
	return width << 8 | (reg & (width > 1 ? 0x7f : 0xff));
}

static inline int64_t jit_words_in(const struct jit_argument *a)
{
	return (a->size + 7) >> 3;
}

static inline int jit_class_of(const struct jit_argument *a, int64_t part)
{
	if (a->classes.count == 0)
		return a->size <= 16 ? JIT_INTEGER : JIT_MEMORY;
	return a->classes.items[part < a->classes.count ? part : a->classes.count - 1];
}

static inline int jit_count_class(const struct jit_argument *a, int wanted, int64_t parts)
{
	int count = 0;
	for (int64_t part = 0; part < parts && part < 8; part++)
		count += jit_class_of(a, part) == wanted;
	return count;
}

static inline bool jit_is_x87(const struct jit_argument *a)
{
	return jit_class_of(a, 0) == JIT_X87 || jit_class_of(a, 0) == JIT_COMPLEX_X87;
}

/* Can System V classification give a value of this size these classes? */
static inline bool jit_has_sound_classes(const struct jit_argument *a)
{
	const int64_t count = a->classes.count;
	if (count == 0 || jit_count_class(a, JIT_MEMORY, count) == count)
		return true;
	if (jit_count_class(a, JIT_COMPLEX_X87, count) == count && (count == 1 || count == 4))
		return a->size == 32;
	if (count != jit_words_in(a))
		return false;
	if (count == 2 && jit_class_of(a, 0) == JIT_X87)
		return jit_class_of(a, 1) == JIT_X87UP;
	if (jit_class_of(a, 0) == JIT_SSE && jit_count_class(a, JIT_SSEUP, count) == count - 1)
		return (count & (count - 1)) == 0;
	return count <= 2 && count == jit_count_class(a, JIT_NO_CLASS, count) +
		jit_count_class(a, JIT_INTEGER, count) + jit_count_class(a, JIT_SSE, count);
}

/* As it is given, or else as its classes imply; 0 if they do not. */
static inline int64_t jit_alignment_of(const struct jit_argument *a)
{
	const int64_t words = jit_words_in(a);
	if (a->align != 0)
		return a->align;
	if (jit_count_class(a, JIT_SSEUP, words) > 0)
		return 8 * words;
	if (a->size == 16 && !a->struct_ && jit_count_class(a, JIT_INTEGER, words) == 2)
		return 16;
	return jit_is_x87(a) ? 16 : 0;
}

static inline bool jit_fills_word(const struct jit_argument *a)
{
	return a->size == 1 || a->size == 2 || a->size == 4 || a->size == 8;
}

/* A complex float is told from a double by its alignment. */
static inline bool jit_is_float(const struct jit_argument *a)
{
	return !a->struct_ && jit_fills_word(a) && jit_class_of(a, 0) == JIT_SSE &&
	       (a->align == 0 || a->align >= a->size);
}

static inline bool jit_fills_vector(const struct jit_argument *a)
{
	return !a->struct_ && a->size == 16 &&
	       (jit_class_of(a, 1) == JIT_INTEGER || jit_class_of(a, 1) == JIT_SSEUP);
}

static inline bool jit_returns_in_memory(const struct jit_convention *c,
					 const struct jit_argument *result)
{
	if (c->by_position)
		return result->size > 0 && !jit_fills_word(result) && !jit_fills_vector(result);
	return !c->by_size && jit_class_of(result, 0) == JIT_MEMORY;
}

static inline struct jit_word jit_new_word(const struct jit_argument *a, int64_t index, int64_t part)
{
	struct jit_word word;
	word.argument = a;
	word.index = index;
	word.part = part;
	word.lane = word.stack = 0;
	word.register_ = JIT_NO_REGISTER;
	word.in_register = word.by_reference = false;
	return word;
}

/* For a value that travels in registers. The lists begin with the first that is free. */
static inline void jit_give_register(struct jit_word *word, const int *generals, const int *vectors)
{
	const struct jit_argument *a = word->argument;
	const int upper_words = jit_count_class(a, JIT_SSEUP, jit_words_in(a));
	word->in_register = true;
	for (int part = 0; part <= word->part; part++) {
		const int word_class = jit_class_of(a, part);
		if (word_class == JIT_SSEUP) {
			word->lane++;
			continue;
		}
		word->lane = 0;
		if (word_class == JIT_INTEGER && *generals >= 0) {
			word->register_ = jit_resize(*generals++, 8);
		} else if (word_class == JIT_SSE && *vectors >= 0) {
			word->register_ = jit_resize(*vectors++, 8 + 8 * upper_words);
		} else if (jit_is_x87(a)) {
			word->register_ = part < 2 ? JIT_ST0 : JIT_ST1;
			word->lane = part % 2;
		} else {
			word->register_ = JIT_NO_REGISTER;
			word->lane = 1;
		}
	}
}

static inline void jit_rewind(struct jit_cursor *at, const struct jit_convention *c,
			      const struct jit_argument *result)
{
	at->arguments = at->words = at->vectors = 0;
	at->last_words = at->last_generals = at->last_vectors = at->last_stack = 0;
	at->generals = c->skips + jit_returns_in_memory(c, result);
	at->stack_words = c->home_words;
	at->stack_align = 16;
}

/* Moves past one argument. */
static inline void jit_pass(struct jit_cursor *at, const struct jit_convention *c,
			    const struct jit_argument *a)
{
	const int64_t words = jit_words_in(a);
	int64_t generals = words, vectors = 0, alignment = 8;
	bool may_fit = words <= 2;
	at->last_words = at->words;
	at->last_generals = at->generals;
	at->last_vectors = at->vectors;
	at->last_stack = -1;
	at->arguments++;
	at->words += words;
	if (c->by_position) {
		if (at->generals < c->general_count)
			at->generals++;
		else
			at->last_stack = at->stack_words++;
		return;
	}
	if (!c->by_size) {
		generals = jit_count_class(a, JIT_INTEGER, words);
		vectors = jit_count_class(a, JIT_SSE, words);
		may_fit = jit_class_of(a, 0) != JIT_MEMORY && !jit_is_x87(a);
	}
	if (words == 0 || (may_fit && at->generals + generals <= c->general_count &&
			   at->vectors + vectors <= c->vector_count)) {
		at->generals += generals;
		at->vectors += vectors;
		return;
	}
	if (!c->by_size && jit_alignment_of(a) > 8)
		alignment = jit_alignment_of(a);
	if (alignment > at->stack_align)
		at->stack_align = alignment;
	at->last_stack = (at->stack_words + alignment / 8 - 1) & -(alignment / 8);
	at->stack_words = at->last_stack + words;
}

/* The cursor stays just past the word's argument, so that a loop over the words is linear. */
static inline struct jit_word jit_argument_word(struct jit_cursor *at, const struct jit_convention *c,
						const struct jit_argument *result,
						const struct jit_argument *arguments, int64_t index)
{
	if (index < at->last_words)
		jit_rewind(at, c, result);
	while (index >= at->words)
		jit_pass(at, c, &arguments[at->arguments]);
	const struct jit_argument *a = &arguments[at->arguments - 1];
	const int *generals = c->generals + at->last_generals;
	struct jit_word word = jit_new_word(a, index, index - at->last_words);
	word.in_register = at->last_stack < 0;
	word.by_reference = c->by_position && !jit_fills_word(a);
	if (!word.in_register)
		word.stack = at->last_stack + (c->by_position ? 0 : word.part);
	else if (c->by_position)
		word.register_ = jit_resize(jit_is_float(a) ? c->vectors[at->last_generals] : *generals, 8);
	else if (c->by_size)
		word.register_ = jit_resize(generals[word.part], 8);
	else
		jit_give_register(&word, generals, c->vectors + at->last_vectors);
	return word;
}

static inline struct jit_cursor jit_pass_all(const struct jit_convention *c,
					     const struct jit_argument *result,
					     const struct jit_argument *arguments, int64_t count)
{
	struct jit_cursor at;
	for (jit_rewind(&at, c, result); at.arguments < count;)
		jit_pass(&at, c, &arguments[at.arguments]);
	return at;
}

static inline int64_t jit_count_result_words(const struct jit_convention *c,
					     const struct jit_argument *result)
{
	return jit_returns_in_memory(c, result) ? 1 : jit_words_in(result);
}

static inline struct jit_word jit_result_word(const struct jit_convention *c,
					      const struct jit_argument *result, int64_t index)
{
	static const int vectors[] = { 16, 17, -1 };
	struct jit_word word = jit_new_word(result, index, index);
	word.in_register = true;
	if (jit_returns_in_memory(c, result)) {
		word.register_ = jit_resize(c->results[0], 8);
	} else if (c->by_position) {
		const bool is_vector = jit_is_float(result) || jit_fills_vector(result);
		word.register_ = jit_resize(is_vector ? vectors[0] : c->results[0],
					    8 * (int)jit_words_in(result));
		word.lane = index;
	} else {
		jit_give_register(&word, c->results, vectors);
	}
	return word;
}

static inline int64_t jit_in_reach(struct jit_state *j, int64_t bytes)
{
	return jit_in_range(j, bytes, -0x7fffffff, 0x7fffffff,
			    "a slot lies beyond the reach of a 32-bit displacement");
}

static inline void jit_size_slot(struct jit_state *j, struct jit_slot *slot, bool present,
				 int64_t count, int64_t bytes_each)
{
	count = jit_in_range(j, count, 0, 0x7fffffff, "a slot has too few or too many elements");
	slot->present = present;
	slot->size = present ? jit_in_reach(j, count * bytes_each) : 0;
}

static inline void jit_place_slot(struct jit_state *j, struct jit_slot *slot, int64_t offset)
{
	slot->offset = jit_in_reach(j, offset);
	jit_in_reach(j, slot->offset + slot->size);
}

/* Makes the frame's size `plus` more than a multiple of `multiple`. */
static inline void jit_size_pad(struct jit_state *j, struct jit_slot *pad, int64_t multiple,
				int64_t plus)
{
	if (jit_in_range(j, multiple, 1, 4096, "the frame cannot be padded to this multiple"))
		pad->size = ((plus % multiple - j->frame.frame_size) % multiple + multiple) % multiple;
	pad->present = pad->size > 0;
}

static inline void jit_put(struct jit_state *j, const char *bytes, size_t count)
{
	const size_t at = j->size;
	j->size = at + count;
	if (at < j->capacity && count <= j->capacity - at)
		JIT_COPY(j->buffer + at, bytes, count);
}

static inline void jit_put_number(struct jit_state *j, uint64_t n, size_t width)
{
	const char bytes[8] = { (char)n, (char)(n >> 8), (char)(n >> 16), (char)(n >> 24),
				(char)(n >> 32), (char)(n >> 40), (char)(n >> 48), (char)(n >> 56) };
	jit_put(j, bytes, width);
}

/* From the end of the instruction, which has `rest` more bytes after this field. */
static inline void jit_put_distance(struct jit_state *j, uint64_t target, size_t rest)
{
	const uint64_t distance = target - j->origin - (j->size + 4 + rest);
	const uint64_t magnitude = distance >> 63 ? ~distance : distance;
	if ((magnitude > 0x7fffffff || (int64_t)magnitude > j->max_distance) && !j->has_far_target) {
		j->has_far_target = true;
		j->far_target = target;
	}
	jit_put_number(j, distance, 4);
}

static inline void jit_cannot_encode(struct jit_state *j)
{
	jit_fail(j, "an instruction cannot take its operands");
}

/* Past this, nothing more is padded or patched. */
#define JIT_MOST_BYTES 0x800000

static inline int64_t jit_padding(struct jit_state *j, int64_t length)
{
	return jit_in_range(j, length, 0, JIT_MOST_BYTES - (int64_t)j->size, "cannot pad by so much");
}

static inline int64_t jit_padding_to(struct jit_state *j, int64_t multiple)
{
	if (multiple < 1)
		return jit_fail(j, "cannot align to less than 1");
	const int64_t length = (multiple - (int64_t)j->size % multiple) % multiple;
	j->slack += (multiple < 0x7fffffff ? multiple : 0x7fffffff) - length;
	return length;
}

static inline struct jit_label jit_new_label(struct jit_state *j)
{
	struct jit_label label;
	label.offset = label.farthest = -1;
	label.last_near = label.first_short = label.last_short = 0;
	label.serial = ++j->labels;
	return label;
}

static inline void jit_put_near(struct jit_state *j, struct jit_label *label, size_t rest)
{
	const size_t end = j->size + 4;
	if (label->offset >= 0) {
		jit_put_number(j, (uint64_t)label->offset - end - rest, 4);
	} else {
		jit_put_number(j, label->last_near * 8 + rest, 4);
		label->last_near = end;
	}
}

static inline void jit_put_short(struct jit_state *j, struct jit_label *label)
{
	const size_t end = j->size + 1;
	if (label->offset >= 0) {
		if (end - (size_t)label->offset > 128)
			j->trouble = "a short jump does not reach its label";
		jit_put_number(j, (uint64_t)label->offset - end, 1);
	} else {
		jit_put_number(j, label->last_short ? end - label->last_short : 0, 1);
		if (!label->first_short)
			label->first_short = end;
		label->last_short = end;
	}
}

static inline void jit_place_label(struct jit_state *j, struct jit_label *label)
{
	const size_t here = j->size;
	const bool reaches = !label->first_short || here - label->first_short <= 127;
	label->offset = (int64_t)here;
	if (!reaches)
		j->trouble = "a short jump does not reach its label";
	if (!reaches || here > j->capacity || here > JIT_MOST_BYTES)
		return;
	for (size_t end = label->last_short, step = 1; end && step; end -= step) {
		step = j->buffer[end - 1];
		j->buffer[end - 1] = (unsigned char)(here - end);
	}
	for (size_t end = label->last_near; end;) {
		const unsigned char *field = j->buffer + end - 4;
		const size_t link = field[0] | field[1] << 8 | field[2] << 16 | (size_t)field[3] << 24;
		j->size = end - 4;
		jit_put_number(j, here - end - link % 8, 4);
		end = link / 8;
	}
	j->size = here;
}

#define JIT_MOST_JUMPS 4096

static inline void jit_make_near(struct jit_state *j, uint32_t jump)
{
	j->is_near[jump / 8] |= (unsigned char)(1 << jump % 8);
	j->needs_pass = true;
}

/*
 * A jump with no suffix starts short. If it does not reach, the code is written again with that
 * jump near. Padding counts at its longest, so that it cannot undo the choice.
 */
static inline bool jit_is_short(struct jit_state *j, const struct jit_label *label)
{
	const uint32_t number = j->jumps++;
	const int64_t farthest = (int64_t)j->size + j->slack + 2;
	if (number >= JIT_MOST_JUMPS)
		return jit_fail(j, "the code has too many jumps with no suffix");
	if (number == j->jumps_seen && j->jumps_seen++ % 8 == 0)
		j->is_near[number / 8] = 0;
	if (j->is_near[number / 8] >> number % 8 & 1)
		return false;
	if (label->offset >= 0) {
		if (farthest - label->farthest > 128)
			jit_make_near(j, number);
		return true;
	}
	/* A jump that has 64 others after it cannot reach. */
	struct jit_jump *jump = &j->open_jumps[j->short_jumps % 64];
	if (j->short_jumps++ >= 64 && jump->label)
		jit_make_near(j, jump->number);
	jump->label = label->serial;
	jump->number = number;
	jump->farthest = (uint32_t)farthest;
	return true;
}

/* Just before the label is placed. */
static inline void jit_settle_jumps(struct jit_state *j, struct jit_label *label)
{
	label->farthest = (int64_t)j->size + j->slack;
	for (uint32_t i = 0; i < j->short_jumps && i < 64; i++) {
		struct jit_jump *jump = &j->open_jumps[i];
		if (jump->label != label->serial)
			continue;
		if ((uint32_t)label->farthest - jump->farthest > 127)
			jit_make_near(j, jump->number);
		jump->label = 0;
	}
}

static inline struct jit_point jit_point_at(int32_t section, int64_t offset)
{
	const bool is_in_reach = offset >= -0x7fffffff && offset <= 0x7fffffff;
	struct jit_point point;
	point.section = is_in_reach ? section : -1;
	point.offset = point.section >= 0 ? (int32_t)offset : 0;
	return point;
}

static inline struct jit_point jit_nowhere(void)
{
	return jit_point_at(-1, 0);
}

static inline struct jit_point jit_moved(struct jit_point point, int64_t bytes)
{
	if (bytes < -0x7fffffff || bytes > 0x7fffffff)
		return jit_nowhere();
	return jit_point_at(point.section, point.offset + bytes);
}

static inline void jit_enter(struct jit_state *j)
{
	j->bases.is_reached = true;
	for (int number = 0; number < 16; number++)
		j->bases.of[number] = jit_point_at(number == 4 ? 0 : -1, 0); /* Only rsp is known. */
}

/* Keeps what both ways to a label agree on. Returns whether that changed anything. */
static inline bool jit_meet(struct jit_bases *bases, const struct jit_bases *other)
{
	bool changes = other->is_reached && !bases->is_reached;
	if (changes)
		*bases = *other;
	for (int number = 0; other->is_reached && number < 16; number++) {
		struct jit_point *point = &bases->of[number];
		if (point->section >= 0 && (point->section != other->of[number].section ||
					    point->offset != other->of[number].offset)) {
			*point = jit_nowhere();
			changes = true;
		}
	}
	return changes;
}

/* What a jump back teaches about its label holds from the next pass on. */
static inline void jit_meet_again(struct jit_state *j, struct jit_bases *bases)
{
	if (jit_meet(bases, &j->bases))
		j->needs_pass = j->bases_changed = true;
}

static inline bool jit_points_into(const struct jit_state *j, int reg, int32_t section)
{
	return j->bases.is_reached && (reg & 0xf0) == 0 && JIT_BASE(j, reg).section == section;
}

/* The displacement of a place in the frame from a register. */
static inline int64_t jit_from(struct jit_state *j, int reg, int32_t section, int64_t offset)
{
	if (jit_points_into(j, reg, section))
		return (int64_t)((uint64_t)offset - (uint64_t)JIT_BASE(j, reg).offset);
	j->trouble = "no register is known to point near a slot";
	return 0;
}
