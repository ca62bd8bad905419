/*
 * The interpreter loop. A call from bytecode to bytecode pushes a frame and goes on in the same loop.
 *
 * Steps are counted exactly, but only where control jumps: a return is charged its distance from the method's start, a
 * forward jump refunds what it skips, and a backward jump is charged for what it repeats. So the count lags by up to a
 * method's length for each frame. A deep stack would multiply that lag, so a long method is charged its length on
 * entry, and refunded on exit.
 */
#include "formats/dex/opcodes.h"
#include "vm/arithmetic.h"
#include "vm/machine.h"

/* The first arguments of the helpers that may fault. */
#define AT vm, frame, op

/* Saves the current op in the frame, before anything that may throw, stop, or read the stack. */
#define SAVE() (frame->op = op)

ALWAYS_INLINE struct vm_object *object_for(struct vm *vm, struct vm_frame *frame, struct vm_op *op, vm_register value) {
    if (UNLIKELY(!holds_object(value))) {
        SAVE();
        vm_fault(vm, value);
    }
    return object_in(value);
}

ALWAYS_INLINE vm_register *field_for(struct vm *vm, struct vm_frame *frame, struct vm_op *op, vm_register value) {
    struct vm_object *object = object_for(AT, value);
    if (UNLIKELY(!is_subclass(object->class, op->class))) {
        SAVE();
        vm_fault(vm, value);
    }
    return (vm_register *)((char *)object + op->literal);
}

ALWAYS_INLINE void *element_for(struct vm *vm, struct vm_frame *frame, struct vm_op *op, const vm_register *registers,
                                uint8_t shape) {
    struct vm_array *array = (struct vm_array *)object_for(AT, registers[op->b]);
    uint32_t index = (uint32_t)registers[op->c];
    if (UNLIKELY(array->object.shape != shape || index >= (uint32_t)array->length)) {
        SAVE();
        if (array->object.shape != shape)
            vm_fault(vm, registers[op->b]);
        vm_fault_index(vm, array, (int32_t)index);
    }
    return (char *)array->elements + index * (shape == SHAPE_REFERENCES ? sizeof(void *) : shape);
}

ALWAYS_INLINE int64_t divisor_for(struct vm *vm, struct vm_frame *frame, struct vm_op *op, int64_t divisor) {
    if (UNLIKELY(divisor == 0)) {
        SAVE();
        vm_throw_new(vm, "java.lang.ArithmeticException", "divide by zero");
    }
    return divisor;
}

ALWAYS_INLINE void add_steps(struct vm *vm, struct vm_frame *frame, struct vm_op *op, int64_t steps) {
    vm->steps_left += steps;
    if (UNLIKELY(vm->steps_left < 0)) {
        SAVE();
        vm_out_of_steps(vm);
    }
}

static struct vm_array *array_for(struct vm *vm, vm_register value) {
    if (!holds_object(value) || object_in(value)->shape == SHAPE_INSTANCE)
        vm_fault(vm, value);
    return (struct vm_array *)object_in(value);
}

static void fill_array(struct vm *vm, vm_register value, const struct vm_array_data *data) {
    struct vm_array *array = array_for(vm, value);
    if (array->object.shape != data->element_bytes)
        vm_fault(vm, value);
    if (data->count > (uint32_t)array->length)
        vm_fault_index(vm, array, (int32_t)data->count - 1);
    vm_charge(vm, data->count / 4);
    memcpy(array->elements, data->bytes, (size_t)data->count * data->element_bytes);
}

static struct vm_array *new_filled_array(struct vm *vm, const struct vm_site *site, const vm_register *registers) {
    struct vm_array *array = vm_allocate_array(vm, site->class, site->count);
    for (uint32_t i = 0; i < site->count; i++) {
        vm_register value = registers[site->arguments[i]];
        if (array->object.shape == SHAPE_REFERENCES) {
            vm_check_store(vm, array, object_or_null_in(value));
            VM_ELEMENTS(void *, array)[i] = object_or_null_in(value);
        } else {
            VM_ELEMENTS(uint32_t, array)[i] = (uint32_t)value;
        }
    }
    return array;
}

static int32_t sparse_jump(const struct vm_switch *table, int32_t key) {
    for (uint32_t low = 0, high = table->count; low < high;) {
        uint32_t middle = low + (high - low) / 2;
        if (table->cases[middle].key == key)
            return table->cases[middle].jump;
        if (table->cases[middle].key < key)
            low = middle + 1;
        else
            high = middle;
    }
    return 1;
}

ALWAYS_INLINE int32_t packed_jump(const struct vm_op *op, uint32_t key) {
    uint32_t index = key - (uint32_t)op->literal;
    return index < op->cases->count ? op->cases->cases[index].jump : 1;
}

/* With one thread a monitor is only a count. */
static void enter_monitor(struct vm *vm, struct vm_object *object) {
    if (object->lock_count == UINT16_MAX)
        vm_throw_new(vm, "java.lang.StackOverflowError", "a monitor is held at its limit of %d times", UINT16_MAX);
    object->lock_count++;
}

static void exit_monitor(struct vm *vm, struct vm_object *object) {
    if (object->lock_count == 0)
        vm_throw_new(vm, "java.lang.IllegalMonitorStateException", "unlock of unowned monitor on a %s",
                     object->class->name);
    object->lock_count--;
}

static _Noreturn void throw_object(struct vm *vm, struct vm_object *object) {
    if (!is_subtype(vm, object->class, vm->throwable_class))
        vm_fault(vm, register_of(object));
    vm_throw(vm, (struct vm_throwable *)object);
}

/* The collector must not take a stale register for a reference. Clearing whole blocks is quicker than memset(). */
ALWAYS_INLINE void clear_registers(vm_register *registers, uint32_t count) {
    enum { BLOCK = 8 };
    memset(registers, 0, BLOCK * sizeof *registers);
    if (count > BLOCK)
        memset(registers + BLOCK, 0, (count - BLOCK) * sizeof *registers);
}

/* clang-format off */
#define RUN(code) goto *labels[code] /* NOLINT(bugprone-macro-parentheses): a statement */
#define NEXT() RUN((++op)->code)
#define JUMP(distance) do { int64_t by = (distance); add_steps(AT, by - 1); op += by; RUN(op->code); } while (0)
#define JUMP_IF(condition) do { if (condition) JUMP(op->literal); NEXT(); } while (0)

#define BITS(name) ((uint32_t)r[op->name])
#define INT(name) ((int32_t)r[op->name])
#define WIDE(name) wide_in(&r[op->name])
#define LONG(name) ((int64_t)WIDE(name))
#define FLOAT(name) float_in(r[op->name])
#define DOUBLE(name) double_in(&r[op->name])
#define LITERAL ((uint32_t)op->literal)
#define ELEMENT(type) (*(type *)element_for(AT, r, sizeof(type))) /* NOLINT(bugprone-macro-parentheses): a type */

#define SET(value) do { vm_register computed = (value); r[op->a] = computed; NEXT(); } while (0)
#define SET_INT(value) SET((uint32_t)(value))
#define SET_LONG(value) do { set_wide(&r[op->a], (uint64_t)(value)); NEXT(); } while (0)
#define SET_FLOAT(value) SET(bits_of_float(value))
#define SET_DOUBLE(value) SET_LONG(bits_of_double(value))
#define LABEL_ADDRESS(name) &&name, /* NOLINT(bugprone-macro-parentheses): a label */

/*
 * Threaded dispatch through computed gotos, a GCC and Clang extension that processors predict far better than a switch.
 */
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wpedantic"

/* NOLINTNEXTLINE(readability-function-size): the one long function */
__attribute__((noinline)) static void run(struct vm *vm, const struct vm_frame *entry, vm_register result[2]) {
    static const void *const labels[] = {VM_OPS(LABEL_ADDRESS)};
    struct vm_frame *frame = vm->frame;
    struct vm_op *op = frame->op;
    vm_register *r = frame->registers;
    struct vm_method *callee;
    vm_register *returned;
    RUN(op->code);

NOP: NEXT();
LINK: SAVE(); RUN(vm_link(vm, frame->method, op));
REFUSED: SAVE(); vm_unsupported(vm, "the instruction %s", dex_opcodes[op->opcode].name);
CHARGE_ENTRY: add_steps(AT, -op->literal); NEXT();
HEAR_ENTRY: vm_notify_listener(vm, VM_ENTERED, frame->method); NEXT();
HEAR_EXIT:
    /* The return that follows must not stop the run, or the listener would see its frame end twice. */
    add_steps(AT, -op[1].literal);
    vm->steps_left += op[1].literal;
    vm_notify_listener(vm, VM_EXITED, frame->method);
    NEXT();

MOVE: SET(r[op->b]);
MOVE_WIDE: SET_LONG(WIDE(b));
MOVE_EXCEPTION: SET(register_of(vm->thrown));
CONST: SET(LITERAL);
CONST_WIDE: SET_LONG(op->wide);
CONST_OBJECT: SET(register_of(op->object));

INVOKE_VIRTUAL: {
    struct vm_site *site = op->site;
    struct vm_class *class = object_for(AT, r[op->c])->class;
    if (UNLIKELY(class != site->class)) {
        SAVE();
        site->target = vm_select(vm, class, site->selector);
        site->class = class;
    }
    callee = site->target;
    goto call;
}
INVOKE_DIRECT:
    object_for(AT, r[op->c]);
INVOKE_STATIC:
    callee = op->site->target;
call: {
    SAVE();
    if (!callee->ops) {
        if (callee->function) {
            vm_call_native_at(vm, callee, op, r);
            NEXT();
        }
        vm_translate(vm, callee);
    }
    const struct vm_site *site = op->site;
    vm_register *registers = r + op->b, *arguments = registers + callee->first_argument;
    if (UNLIKELY(frame == vm->last_frame || callee->frame_size > vm->registers_end - registers))
        vm_overflow_stack(vm);
    clear_registers(registers, callee->frame_size);
    for (uint32_t i = 0, count = site->count; i < count; i++)
        arguments[i] = r[site->arguments[i]];
    r = registers;
    op = callee->ops;
    vm->frame = ++frame;
    *frame = (struct vm_frame){callee, r, op};
    RUN(op->code);
}

#define LEAVE(copy_result) do { \
        add_steps(AT, -op->literal); \
        returned = &r[op->a]; \
        vm->frame = frame - 1; \
        if (UNLIKELY(frame == entry)) { memcpy(result, returned, 2 * sizeof *result); return; } \
        op = (--frame)->op; \
        r = frame->registers; \
        copy_result; \
        NEXT(); \
    } while (0)
RETURN_VOID: LEAVE((void)0);
RETURN: LEAVE(r[op->a] = *returned);
RETURN_WIDE: LEAVE((r[op->a] = returned[0], r[op->a + 1] = returned[1]));

THROW: SAVE(); throw_object(vm, object_for(AT, r[op->a]));
MONITOR_ENTER: SAVE(); enter_monitor(vm, object_for(AT, r[op->a])); NEXT();
MONITOR_EXIT: SAVE(); exit_monitor(vm, object_for(AT, r[op->a])); NEXT();
CHECK_CAST:
    SAVE();
    if (holds_object(r[op->a]) && object_in(r[op->a])->class != op->class)
        vm_check_cast(vm, object_in(r[op->a]), op->class);
    NEXT();
INSTANCE_OF: SAVE(); SET(holds_object(r[op->b]) && is_subtype(vm, object_in(r[op->b])->class, op->class));
NEW_INSTANCE: SAVE(); SET(register_of(vm_allocate(vm, op->class)));
NEW_ARRAY: SAVE(); SET(register_of(vm_allocate_array(vm, op->class, INT(b))));
FILLED_NEW_ARRAY: SAVE(); SET(register_of(new_filled_array(vm, op->site, r)));
FILL_ARRAY: SAVE(); fill_array(vm, r[op->a], op->data); NEXT();
ARRAY_LENGTH: SAVE(); SET_INT(array_for(vm, r[op->b])->length);

GOTO: JUMP(op->literal);
PACKED_SWITCH: JUMP(packed_jump(op, BITS(a)));
SPARSE_SWITCH: JUMP(sparse_jump(op->cases, INT(a)));
IF_EQ: JUMP_IF(r[op->a] == r[op->b]);
IF_NE: JUMP_IF(r[op->a] != r[op->b]);
IF_LT: JUMP_IF(INT(a) < INT(b));
IF_GE: JUMP_IF(INT(a) >= INT(b));
IF_GT: JUMP_IF(INT(a) > INT(b));
IF_LE: JUMP_IF(INT(a) <= INT(b));
IF_EQZ: JUMP_IF(r[op->a] == 0);
IF_NEZ: JUMP_IF(r[op->a] != 0);
IF_LTZ: JUMP_IF(INT(a) < 0);
IF_GEZ: JUMP_IF(INT(a) >= 0);
IF_GTZ: JUMP_IF(INT(a) > 0);
IF_LEZ: JUMP_IF(INT(a) <= 0);
CMPL_FLOAT: SET_INT(compare_doubles(FLOAT(b), FLOAT(c), -1));
CMPG_FLOAT: SET_INT(compare_doubles(FLOAT(b), FLOAT(c), 1));
CMPL_DOUBLE: SET_INT(compare_doubles(DOUBLE(b), DOUBLE(c), -1));
CMPG_DOUBLE: SET_INT(compare_doubles(DOUBLE(b), DOUBLE(c), 1));
CMP_LONG: SET_INT(COMPARE(LONG(b), LONG(c)));

IGET: SET(*field_for(AT, r[op->b]));
IGET_WIDE: SET_LONG(wide_in(field_for(AT, r[op->b])));
IPUT: *field_for(AT, r[op->b]) = r[op->a]; NEXT();
IPUT_WIDE: set_wide(field_for(AT, r[op->b]), WIDE(a)); NEXT();
IPUT_NARROW: *field_for(AT, r[op->b]) = narrowed("ZBCS"[op->opcode - DALVIK_IPUT - VARIANT_BOOLEAN], BITS(a)); NEXT();
IGET_STUB:
    object_for(AT, r[op->b]);
    memcpy(&r[op->a], op->field->registers, registers_of_kind(op->field->kind) * sizeof *r);
    NEXT();
IPUT_STUB: object_for(AT, r[op->b]); NEXT();
SGET: SET(op->field->registers[0]);
SGET_WIDE: SET_LONG(wide_in(op->field->registers));
SGET_LIBRARY: set_value(&r[op->a], op->field->kind, op->field->value); NEXT();
SPUT: op->field->registers[0] = r[op->a]; NEXT();
SPUT_WIDE: set_wide(op->field->registers, WIDE(a)); NEXT();
SPUT_NARROW: op->field->registers[0] = narrowed(op->field->kind, BITS(a)); NEXT();

AGET: SET(ELEMENT(uint32_t));
AGET_WIDE: SET_LONG(ELEMENT(uint64_t));
AGET_OBJECT: SET(register_of(*(void **)element_for(AT, r, SHAPE_REFERENCES)));
AGET_BOOLEAN: SET(ELEMENT(uint8_t));
AGET_BYTE: SET_INT((int32_t)ELEMENT(int8_t));
AGET_CHAR: SET(ELEMENT(uint16_t));
AGET_SHORT: SET_INT((int32_t)ELEMENT(int16_t));
APUT: ELEMENT(uint32_t) = BITS(a); NEXT();
APUT_WIDE: ELEMENT(uint64_t) = WIDE(a); NEXT();
APUT_BOOLEAN:
APUT_BYTE: ELEMENT(uint8_t) = (uint8_t)r[op->a]; NEXT();
APUT_CHAR:
APUT_SHORT: ELEMENT(uint16_t) = (uint16_t)r[op->a]; NEXT();
APUT_OBJECT: {
    void **element = element_for(AT, r, SHAPE_REFERENCES);
    SAVE();
    vm_check_store(vm, (struct vm_array *)object_in(r[op->b]), object_or_null_in(r[op->a]));
    *element = object_or_null_in(r[op->a]);
    NEXT();
}

NEG_INT: SET_INT(-BITS(b));
NOT_INT: SET_INT(~BITS(b));
NEG_LONG: SET_LONG(-WIDE(b));
NOT_LONG: SET_LONG(~WIDE(b));
NEG_FLOAT: SET_FLOAT(-FLOAT(b));
NEG_DOUBLE: SET_DOUBLE(-DOUBLE(b));
INT_TO_LONG: SET_LONG((int64_t)INT(b));
INT_TO_FLOAT: SET_FLOAT((float)INT(b));
INT_TO_DOUBLE: SET_DOUBLE(INT(b));
LONG_TO_INT: SET(BITS(b));
LONG_TO_FLOAT: SET_FLOAT((float)LONG(b));
LONG_TO_DOUBLE: SET_DOUBLE((double)LONG(b));
FLOAT_TO_INT: SET_INT(int_from_double(FLOAT(b)));
FLOAT_TO_LONG: SET_LONG(long_from_double(FLOAT(b)));
FLOAT_TO_DOUBLE: SET_DOUBLE(FLOAT(b));
DOUBLE_TO_INT: SET_INT(int_from_double(DOUBLE(b)));
DOUBLE_TO_LONG: SET_LONG(long_from_double(DOUBLE(b)));
DOUBLE_TO_FLOAT: SET_FLOAT((float)DOUBLE(b));
INT_TO_BYTE: SET(narrowed('B', BITS(b)));
INT_TO_CHAR: SET(narrowed('C', BITS(b)));
INT_TO_SHORT: SET(narrowed('S', BITS(b)));

ADD_INT: SET_INT(BITS(b) + BITS(c));
SUB_INT: SET_INT(BITS(b) - BITS(c));
MUL_INT: SET_INT(BITS(b) * BITS(c));
DIV_INT: SET(divide_ints(INT(b), (int32_t)divisor_for(AT, INT(c))));
REM_INT: SET(remainder_of_ints(INT(b), (int32_t)divisor_for(AT, INT(c))));
AND_INT: SET_INT(BITS(b) & BITS(c));
OR_INT: SET_INT(BITS(b) | BITS(c));
XOR_INT: SET_INT(BITS(b) ^ BITS(c));
SHL_INT: SET_INT(BITS(b) << BITS(c) % 32);
SHR_INT: SET_INT(INT(b) >> BITS(c) % 32);
USHR_INT: SET_INT(BITS(b) >> BITS(c) % 32);

ADD_LITERAL: SET_INT(BITS(b) + LITERAL);
RSUB_LITERAL: SET_INT(LITERAL - BITS(b));
MUL_LITERAL: SET_INT(BITS(b) * LITERAL);
DIV_LITERAL: SET(divide_ints(INT(b), (int32_t)divisor_for(AT, op->literal)));
REM_LITERAL: SET(remainder_of_ints(INT(b), (int32_t)divisor_for(AT, op->literal)));
AND_LITERAL: SET_INT(BITS(b) & LITERAL);
OR_LITERAL: SET_INT(BITS(b) | LITERAL);
XOR_LITERAL: SET_INT(BITS(b) ^ LITERAL);
SHL_LITERAL: SET_INT(BITS(b) << LITERAL % 32);
SHR_LITERAL: SET_INT(INT(b) >> LITERAL % 32);
USHR_LITERAL: SET_INT(BITS(b) >> LITERAL % 32);

ADD_LONG: SET_LONG(WIDE(b) + WIDE(c));
SUB_LONG: SET_LONG(WIDE(b) - WIDE(c));
MUL_LONG: SET_LONG(WIDE(b) * WIDE(c));
DIV_LONG: SET_LONG(divide_longs(LONG(b), divisor_for(AT, LONG(c))));
REM_LONG: SET_LONG(remainder_of_longs(LONG(b), divisor_for(AT, LONG(c))));
AND_LONG: SET_LONG(WIDE(b) & WIDE(c));
OR_LONG: SET_LONG(WIDE(b) | WIDE(c));
XOR_LONG: SET_LONG(WIDE(b) ^ WIDE(c));
SHL_LONG: SET_LONG(WIDE(b) << BITS(c) % 64);
SHR_LONG: SET_LONG(LONG(b) >> BITS(c) % 64);
USHR_LONG: SET_LONG(WIDE(b) >> BITS(c) % 64);

ADD_FLOAT: SET_FLOAT(FLOAT(b) + FLOAT(c));
SUB_FLOAT: SET_FLOAT(FLOAT(b) - FLOAT(c));
MUL_FLOAT: SET_FLOAT(FLOAT(b) * FLOAT(c));
DIV_FLOAT: SET_FLOAT(FLOAT(b) / FLOAT(c));
REM_FLOAT: SET_FLOAT(fmodf(FLOAT(b), FLOAT(c)));
ADD_DOUBLE: SET_DOUBLE(DOUBLE(b) + DOUBLE(c));
SUB_DOUBLE: SET_DOUBLE(DOUBLE(b) - DOUBLE(c));
MUL_DOUBLE: SET_DOUBLE(DOUBLE(b) * DOUBLE(c));
DIV_DOUBLE: SET_DOUBLE(DOUBLE(b) / DOUBLE(c));
REM_DOUBLE: SET_DOUBLE(fmod(DOUBLE(b), DOUBLE(c)));
}

#pragma GCC diagnostic pop
/* clang-format on */

void vm_interpret(struct vm *vm, vm_register result[2]) {
    struct vm_catcher catcher;
    const struct vm_frame *entry = vm->frame;
    size_t scope = vm_scope(vm);
    catcher.outer = vm->catcher;
    vm->catcher = &catcher;
    if (setjmp(catcher.jump) != 0) {
        vm_release(vm, scope);
        if (!vm_find_handler(vm, entry)) {
            vm->catcher = catcher.outer;
            longjmp(vm->catcher->jump, 1);
        }
    }
    run(vm, entry, result);
    vm->catcher = catcher.outer;
}
