/*
 * R8 and ProGuard mappings, to format 2.2: from the names and lines of shipped Java code back to the source's.
 *
 * Opening only notes where each class lies. A class's members are parsed on first use and published once, so any
 * number of threads may ask one mapping at a time. A malformed line fails the questions about its own class with
 * UNSTACK_DAMAGED and "line N: cause"; the other classes still answer.
 *
 * Class names are spelt with dots, as in a stack trace. "Shipped" means after obfuscation.
 */
#ifndef FORMATS_R8_R8_H
#define FORMATS_R8_R8_H

#include "base/arena.h"
#include "base/buffer.h"
#include "base/error.h"

/* A name that R8 or ProGuard generates is this short, in all but huge classes and packages. */
enum { MAX_R8_NAME_LENGTH = 2 };

/* The file */

/* What the comments at the top say. The slices point into the caller's bytes, and are empty where nothing is said. */
struct r8_header {
    struct slice compiler; /* "R8", "D8" or "L8"; ProGuard writes none */
    struct slice id;       /* pg_map_id */
    struct slice hash;     /* pg_map_hash, as "SHA-256 HEX" */
    struct slice hashed;   /* the bytes that the hash covers, as far as they were given */
};

/* Whether UTF-8 text that starts with `head` is a mapping; 4 KiB are enough. Fills in `header` either way. */
bool r8_recognize(struct slice head, struct r8_header *header);

/* Fails, and says how, if the text's first lines were spoilt by the way that it was saved or pasted. */
bool r8_check_as_written(struct slice text, struct unstack_error *error);

/* How the text compares with its pg_map_hash. An index stores these numbers. */
enum r8_hash_fit {
    R8_NO_HASH, /* or one that is not SHA-256 */
    R8_AS_WRITTEN,
    R8_RESAVED, /* line ends or indentation differ, or comments or classes were added around what R8 wrote */
    R8_ALTERED,
};

enum r8_hash_fit r8_check_hash(struct slice text);

struct r8_mapping;

/* `text` is UTF-8, and is borrowed until r8_close(). Empty text is a mapping of no classes. */
struct r8_mapping *r8_open(struct slice text, struct unstack_error *error);
void r8_close(struct r8_mapping *mapping); /* also of NULL */

/* A stored index, which spares the pass over the text. The answers are the same whatever its bytes are. */
struct r8_index {
    struct slice bytes; /* borrowed until r8_close(); empty if there is none yet */

    /* Optional. Called at most once, by the thread that finds `bytes` missing, outdated or damaged. */
    void (*renew)(void *context, const struct r8_mapping *mapping);
    void *context;

    /* Optional. Called before the pass over the text, which fails with it. */
    bool (*check_text)(void *context, struct unstack_error *error);
};

struct r8_mapping *r8_open_indexed(struct slice text, struct r8_index index, struct unstack_error *error);

/* Fills the empty `out` with the index, from the text alone. It stays empty for a text of 4 GiB or more. */
bool r8_make_index(const struct r8_mapping *mapping, struct buffer *out, struct unstack_error *error);

/* The first format version that the mapping declares and this reader does not know, or nothing. It is read as 2.2. */
struct slice r8_unknown_version(const struct r8_mapping *mapping);

enum r8_hash_fit r8_hash_fit(const struct r8_mapping *mapping);

/* Why the text is not what R8 wrote, as the end of a sentence about the file; or nothing. */
struct slice r8_alteration(const struct r8_mapping *mapping);

/* Classes */

size_t r8_class_count(const struct r8_mapping *mapping);

/* The original name, which points into the text; empty if the mapping lacks the class or gives it two names. */
struct slice r8_class(const struct r8_mapping *mapping, struct slice shipped);

/* Whether a class of the source was shipped under another name. False if memory runs out. */
bool r8_renames(struct r8_mapping *mapping, struct slice original);

/*
 * Sets *continues to whether `later` has a class of the source from each of the earlier one's top packages, such as
 * com.example.shop. Two apps share their libraries' packages, and not their own.
 */
bool r8_continues(const struct r8_mapping *later, const struct r8_mapping *earlier, bool *continues,
                  struct unstack_error *error);

/* Frames */

enum r8_position {
    R8_AT_LINE,  /* `line` is a shipped line or a dex pc, and may be 0 */
    R8_NO_LINE,  /* the frame printed none. As R8 does, takes what the mapping says of line 0, else as R8_ANYWHERE. */
    R8_ANYWHERE, /* JIT and OAT frames, native methods: the outermost methods of that name, and never a line */
};

/* Where in an outline the frame above stood. A zeroed one carries nothing. */
struct r8_carry {
    bool is_set;
    uint64_t line;
};

struct r8_query {
    struct slice class_name, method;
    struct slice file; /* as the frame printed it, without the line; may be empty */
    enum r8_position position;
    uint64_t line;
    struct slice thrown;     /* only for the frame right under an exception's line: that class, as printed */
    struct r8_carry carry;   /* from the answer for the frame right above */
    struct slice descriptor; /* optional, as shipped: "(ILa/b;)V". It is ignored if no method of that name has it. */

    /*
     * ProGuard lists overloads that share their lines, such as bridges, with equal ranges and no call site. They are
     * alternatives, unless this asks for R8's reading of them as an inline chain.
     */
    bool chains_overloads;
};

/* A method at a position, or a member. */
struct r8_frame {
    struct slice class_name, name;
    struct slice type;      /* what a method returns or a field holds, as in Java; empty if it is not known */
    struct slice arguments; /* "int,java.lang.String[]" */
    struct slice file;
    bool is_file_inferred; /* from the class's name, because the mapping records none */
    uint32_t line;         /* 0 if there is none */
    bool is_line_repeated; /* from the query, because the mapping records no lines for the method */
};

/* Innermost first. It is empty where the compiler made the frame up: an outline, a lambda's class, a bridge. */
struct r8_chain {
    const struct r8_frame *frames;
    size_t count;
};

/* How much of a frame the mapping explains, from least to most. */
enum r8_fit {
    R8_UNKNOWN_CLASS,  /* no alternatives */
    R8_UNKNOWN_METHOD, /* also right for a method that kept its name and lines, which R8 may leave out */
    R8_OUTSIDE_RANGES, /* the name is there, but not this line: a sign of another build */
    R8_EXPLAINED,
};

/*
 * For R8_UNKNOWN_METHOD and R8_OUTSIDE_RANGES there is one alternative, of one frame: the original class and file,
 * with the query's own method and line.
 */
struct r8_answer {
    enum r8_fit fit;
    struct slice class_name;             /* the original name of the query's class */
    const struct r8_chain *alternatives; /* distinct, and sorted by class, method and line; an empty one is last */
    size_t count;                        /* more than 1 is an ambiguity */
    bool is_cut_short;                   /* there are more alternatives than MAX_R8_FRAMES has room for */
    bool has_bad_rewrite;                /* a rewriteFrame rule removes more frames than there are, and was ignored */
    struct r8_carry carry;               /* for the next frame's query */
};

/* All of the answer, its text too, lives in `arena` and outlasts the mapping. After a failure it is zeroed. */
bool r8_retrace(struct r8_mapping *mapping, const struct r8_query *query, struct arena *arena, struct r8_answer *answer,
                struct unstack_error *error);

/* Members, with no position */

struct r8_member_query {
    struct slice class_name, name;
    bool is_field;
    struct slice descriptor; /* optional, as shipped, and binding. A method's may stop after the ")". */
};

/* The distinct members that the query may mean, sorted, in `arena`. They have no file and no line. */
bool r8_members(struct r8_mapping *mapping, const struct r8_member_query *query, struct arena *arena,
                struct r8_chain *members, struct unstack_error *error);

/* Text */

/* Appends types such as "a.b[], int" with their classes restored. Spacing is kept. */
void r8_restore_types(const struct r8_mapping *mapping, struct slice types, struct buffer *out);

/* The same for a descriptor, such as "(La/b;I)V". */
void r8_restore_descriptor(const struct r8_mapping *mapping, struct slice shipped, struct buffer *out);

/*
 * Appends an exception's message, or a thread dump's lock line with any prefix, with the names restored that stand
 * where ART, the JVM and Kotlin put names. Other words and ambiguous members stay. If a class turns out to be damaged,
 * this fails, but still appends the whole text.
 */
bool r8_restore_message(struct r8_mapping *mapping, struct slice message, struct buffer *out,
                        struct unstack_error *error);

#endif
