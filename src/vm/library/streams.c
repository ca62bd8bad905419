/* Standard output and error, and the streams and writers that end in memory. */
#include "vm/library/library.h"

#define PRINT_STREAM "Ljava/io/PrintStream;"
#define PRINT_WRITER "Ljava/io/PrintWriter;"

/* A PrintStream writes to a standard stream, and a PrintWriter to its writer. */
struct print_stream {
    struct vm_object object;
    void *writer;
    enum vm_stream stream;
};

void *standard_stream_new(struct vm *vm, enum vm_stream stream) {
    struct print_stream *printer = vm_new(vm, "java.io.PrintStream");
    printer->stream = stream;
    return printer;
}

static void emit(struct vm *vm, struct print_stream *printer, struct vm_string *string) {
    string = string ? string : string_of(vm, "null");
    if (printer->writer) {
        VM_CALL(vm, "write(" STRING "II)V", vm_ref(printer->writer), vm_ref(string), vm_int(0),
                vm_int(vm_text_of(vm, string).length));
        return;
    }
    vm_write(vm, printer->stream, bytes_all(charset_encode(vm, charset_default(vm), vm_text_of(vm, string))));
}

#define DEFINE_PRINT(name, kind)                                                                                       \
    PERFORMS(print_##name, emit(vm, REF(0), string_of_value(vm, kind, args[1])))                                       \
    PERFORMS(println_##name, (print_##name(vm, args), println(vm, args)))
#define PRINT_METHODS(name, type) METHOD("print(" type ")V", print_##name), METHOD("println(" type ")V", println_##name)

PERFORMS(println, emit(vm, REF(0), string_of(vm, "\n")))
DEFINE_PRINT(boolean, 'Z')
DEFINE_PRINT(char, 'C')
DEFINE_PRINT(int, 'I')
DEFINE_PRINT(long, 'J')
DEFINE_PRINT(float, 'F')
DEFINE_PRINT(double, 'D')
DEFINE_PRINT(chars, '[')
DEFINE_PRINT(object, 'L')
RETURNS_SELF(print_format, emit(vm, REF(0), string_format(vm, REF(1), REF(2))))
RETURNS_SELF(print_local_format, emit(vm, REF(0), string_format(vm, REF(2), REF(3))))
PERFORMS(print_byte, vm_write(vm, SELF(print_stream)->stream, (struct slice){&(char){(char)INT(1)}, 1}))
PERFORMS(print_bytes, vm_write(vm, SELF(print_stream)->stream, bytes_part(vm, OUT_OF_BOUNDS, REF(1), INT(2), INT(3))))
PERFORMS(print_writer_init, SELF(print_stream)->writer = NOT_NULL(1))
PERFORMS(print_writer_flush, ASK(SELF(print_stream)->writer, "flush()V"))

NATIVE(print_writer_close) {
    ASK(SELF(print_stream)->writer, "close()V");
    SELF(print_stream)->writer = vm_new(vm, "java.io.StringWriter"); /* later text goes nowhere */
    return VM_VOID;
}

static const struct vm_native print_methods[] = {
    METHOD("println()V", println),
    PRINT_METHODS(boolean, "Z"),
    PRINT_METHODS(char, "C"),
    PRINT_METHODS(int, "I"),
    PRINT_METHODS(long, "J"),
    PRINT_METHODS(float, "F"),
    PRINT_METHODS(double, "D"),
    PRINT_METHODS(chars, "[C"),
    PRINT_METHODS(object, STRING),
    PRINT_METHODS(object, OBJECT),
    {0},
};

static const struct vm_native print_stream_methods[] = {
    METHOD("printf(" STRING "[" OBJECT ")" PRINT_STREAM, print_format),
    METHOD("format(" STRING "[" OBJECT ")" PRINT_STREAM, print_format),
    METHOD("printf(" LOCALE STRING "[" OBJECT ")" PRINT_STREAM, print_local_format),
    METHOD("write(I)V", print_byte),
    METHOD("write([BII)V", print_bytes),
    METHOD("close()V", NULL),
    {0},
};

static const struct vm_native print_writer_methods[] = {
    METHOD("<init>(Ljava/io/Writer;)V", print_writer_init),
    METHOD("<init>(Ljava/io/Writer;Z)V", print_writer_init),
    METHOD("printf(" STRING "[" OBJECT ")" PRINT_WRITER, print_format),
    METHOD("flush()V", print_writer_flush),
    METHOD("close()V", print_writer_close),
    {0},
};

struct string_writer {
    struct vm_object object;
    struct string_builder *text;
};

static struct string_builder *written(struct vm *vm, struct string_writer *writer) {
    if (!writer->text)
        writer->text = builder_new(vm);
    return writer->text;
}

PERFORMS(writer_write, builder_add_object(vm, written(vm, REF(0)), REF(1)))
PERFORMS(writer_write_char, builder_repeat(vm, written(vm, REF(0)), (uint16_t)INT(1), 1))
RETURNS_REF(writer_to_string, builder_string(vm, written(vm, REF(0))))

NATIVE(writer_write_part) {
    struct vm_text text = vm_text_of(vm, REF(1) ? REF(1) : string_of(vm, "null"));
    require_range(vm, OUT_OF_BOUNDS, INT(2), (int64_t)INT(2) + INT(3), text.length);
    builder_add(vm, written(vm, REF(0)), text_part(text, INT(2), INT(2) + INT(3)));
    return VM_VOID;
}

static const struct vm_native string_writer_methods[] = {
    METHOD("<init>()V", native_nothing),
    METHOD("write(" STRING ")V", writer_write),
    METHOD("write(" STRING "II)V", writer_write_part),
    METHOD("write(I)V", writer_write_char),
    METHOD("toString()" STRING, writer_to_string),
    METHOD("flush()V", native_nothing),
    METHOD("close()V", native_nothing),
    {0},
};

PERFORMS(output_write_all, VM_CALL(vm, "write([BII)V", args[0], args[1], vm_int(0), vm_int(ARRAY(1)->length)))

NATIVE(output_write_part) {
    struct slice bytes = bytes_part(vm, OUT_OF_BOUNDS, REF(1), INT(2), INT(3));
    for (size_t i = 0; i < bytes.size; i++)
        VM_CALL(vm, "write(I)V", args[0], vm_int((int8_t)bytes.data[i]));
    return VM_VOID;
}

static const struct vm_native output_methods[] = {
    METHOD("<init>()V", native_nothing),       METHOD("write([B)V", output_write_all),
    METHOD("write([BII)V", output_write_part), METHOD("flush()V", native_nothing),
    METHOD("close()V", native_nothing),        {0},
};

struct byte_sink {
    struct vm_object object;
    struct vm_array *bytes;
    int32_t size;
};

static struct slice sink_bytes(struct byte_sink *sink) {
    return sink->bytes ? slice_first(bytes_all(sink->bytes), (size_t)sink->size) : slice_of("");
}

static void sink_add(struct vm *vm, struct byte_sink *sink, struct slice bytes) {
    int64_t size = sink->size + (int64_t)bytes.size;
    if (!sink->bytes)
        sink->bytes = vm_new_array(vm, "[B", size);
    else if (size > sink->bytes->length)
        sink->bytes = array_resized(vm, sink->bytes, size + size / 2);
    vm_charge(vm, bytes.size / 8);
    memcpy(BYTES(sink->bytes) + sink->size, bytes.data, bytes.size);
    sink->size = (int32_t)size;
}

PERFORMS(sink_write, sink_add(vm, REF(0), (struct slice){&(char){(char)INT(1)}, 1}))
PERFORMS(sink_write_part, sink_add(vm, REF(0), bytes_part(vm, OUT_OF_BOUNDS, REF(1), INT(2), INT(3))))
PERFORMS(sink_reset, SELF(byte_sink)->size = 0)
RETURNS_INT(sink_size, SELF(byte_sink)->size)
RETURNS_REF(sink_to_bytes, bytes_of(vm, sink_bytes(REF(0))))
RETURNS_REF(sink_to_string, charset_decode(vm, charset_default(vm), sink_bytes(REF(0))))
RETURNS_REF(sink_to_string_in, charset_decode(vm, charset_named(vm, REF(1)), sink_bytes(REF(0))))

static const struct vm_native sink_methods[] = {
    METHOD("<init>()V", native_nothing),
    METHOD("<init>(I)V", native_check_capacity),
    METHOD("write(I)V", sink_write),
    METHOD("write([BII)V", sink_write_part),
    METHOD("reset()V", sink_reset),
    METHOD("size()I", sink_size),
    METHOD("toByteArray()[B", sink_to_bytes),
    METHOD("toString()" STRING, sink_to_string),
    METHOD("toString(" STRING ")" STRING, sink_to_string_in),
    {0},
};

const struct vm_library_class stream_classes[] = {
    {.name = "java.io.OutputStream",
     .interfaces = "java.io.Closeable java.io.Flushable",
     .flags = VM_ABSTRACT,
     .methods = output_methods},
    {.name = "java.io.FilterOutputStream", .super = "java.io.OutputStream"},
    {.name = "java.io.PrintStream",
     .super = "java.io.FilterOutputStream",
     .interfaces = "java.lang.Appendable",
     FIELDS(print_stream, AT(print_stream, writer)),
     .methods = print_stream_methods,
     .more_methods = print_methods},
    {.name = "java.io.ByteArrayOutputStream",
     .super = "java.io.OutputStream",
     FIELDS(byte_sink, AT(byte_sink, bytes)),
     .methods = sink_methods},
    {.name = "java.io.Writer",
     .interfaces = "java.lang.Appendable java.io.Closeable java.io.Flushable",
     .flags = VM_ABSTRACT},
    {.name = "java.io.StringWriter",
     .super = "java.io.Writer",
     FIELDS(string_writer, AT(string_writer, text)),
     .methods = string_writer_methods},
    {.name = "java.io.PrintWriter",
     .super = "java.io.Writer",
     FIELDS(print_stream, AT(print_stream, writer)),
     .methods = print_writer_methods,
     .more_methods = print_methods},
    {0},
};
