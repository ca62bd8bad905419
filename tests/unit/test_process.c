/* Text logs fill the model of the process. These are the parts that no output shows. */
#include "unit.h"

#include "input/input.h"
#include "input/text/log_history.h"

#define BANNER "*** *** *** *** *** *** *** *** *** *** *** *** *** *** *** ***\n"
#define SEGV "signal 11 (SIGSEGV), code 1 (SEGV_MAPERR), fault addr 0x10\n"
#define HEAD BANNER "pid: 70, tid: 71, name: pay  >>> com.example.shop <<<\n" SEGV
#define FRAME "    #00 pc 00001234  /data/app/x/libshop.so (add+4)\n"

struct checking {
    void (*check)(const struct report *report);
    size_t reports;
};

static bool begin_report(void *context, struct report *report, struct unstack_error *error) {
    struct checking *checking = context;
    (void)error;
    checking->check(report);
    checking->reports++;
    return true;
}

static bool skip_line(void *context, const struct log_line *line, struct unstack_error *error) {
    (void)context, (void)line, (void)error;
    return true;
}

static bool end_report(void *context, const struct report *report, struct unstack_error *error) {
    (void)context, (void)report, (void)error;
    return true;
}

/* The log must hold one report. */
static void read_log(struct slice log, void (*check)(const struct report *report)) {
    struct checking checking = {.check = check};
    struct unstack_error error;
    struct reader *reader = reader_new(
        (struct report_sink){.begin = begin_report, .line = skip_line, .end = end_report, .context = &checking});
    struct input *input = input_new(reader);
    assert_true(input_feed(input, log, &error) && input_finish(input, &error) && reader_close_reports(reader, &error));
    assert_int_equal(checking.reports, 1);
    input_free(input);
    reader_free(reader);
}

static void assert_register(const struct thread *thread, const char *name, uint64_t value) {
    assert_non_null(thread_register(thread, name));
    assert_int_equal(thread_register(thread, name)->value, value);
}

static void assert_range(const struct thread *thread, size_t index, const char *label, uint64_t address,
                         const char *bytes) {
    assert_true(index < thread->memory.count);
    assert_slice(thread->memory.items[index].label, label);
    assert_int_equal(thread->memory.items[index].address, address);
    assert_slice(thread->memory.items[index].bytes, bytes);
}

static void assert_descriptor(const struct process *process, size_t index, uint64_t number, const char *path,
                              const char *owner) {
    assert_true(index < process->descriptors.count);
    assert_int_equal(process->descriptors.items[index].number, number);
    assert_slice(process->descriptors.items[index].path, path);
    assert_slice(process->descriptors.items[index].owner, owner);
}

static const char tombstone[] =
    HEAD "    x0  0000000000000010  x1  b400007b00002000  x2  0000000000000002  x3  ffffffffffffffff\n"
         "    lr  0000007b23b81230  sp  0000007fe0001000  pc  0000007b23b81234  pst 0000000060001000\n"
         "\nbacktrace:\n" FRAME "\ndeallocated by thread 72:\n" FRAME "\nmemory near x1 ([anon:scudo:primary]):\n"
         "    0400007b00002000 6867666564636261 706f6e6d6c6b6a69  abcdefghijklmnop\n"
         "    0700007b00002010 3736353433323130 6665646362613938  0123456789abcdef\n"
         "    0000007b00002020 ---------------- 4847464544434241  ........ABCDEFGH\n"
         "\nmemory near sp:\n"
         "    0000007fe0001000 3131313131313131 3232323232323232  1111111122222222\n"
         "\nmemory map (4 entries):\n"
         "--->Fault address falls at 00000000'00000010 before any mapped regions\n"
         "    0000007b'00000000-0000007b'0003ffff rw-         0     40000  [anon:scudo:primary]\n"
         "    0000007b'23b80000-0000007b'23b9ffff r-x      1000     20000  /data/app/x/libshop.so (BuildId: 9F3C00AA)\n"
         "    0000007b'23ba0000-0000007b'23ba0fff ---         0      1000\n"
         "    0000007b'24000000-0000007b'24000fff rw-         0      1000  [anon:dalvik-/system/boot.art]\n"
         "--------- tail end of log main\n"
         "03-04 10:11:12.345    70    71 W Shop    : paying\n"
         "--- --- --- --- --- --- --- --- --- --- --- --- --- --- --- ---\n"
         "pid: 70, tid: 72, name: worker  >>> com.example.shop <<<\n"
         "    x0  0000000000000007  sp  0000007a00000000\n"
         "\nbacktrace:\n" FRAME "\nopen files:\n"
         "    fd 0: /dev/null (unowned)\n"
         "    fd 31: /data/my cart (1).db (owned by unique_fd 0x7b00)\n"
         "    fd 32: socket:[99]\n"
         "--------- log main\n"
         "03-04 10:11:11.000    70    72 I Shop Net: sent: 3\n"
         "03-04 10:11:12.345    70    71 W Shop    : paying\n";

static void check_tombstone_threads(const struct report *report) {
    assert_int_equal(report->event, EVENT_CRASH);
    assert_int_equal(report->process.pid, 70);
    assert_int_equal(report->process.threads.count, 2);
    const struct thread *crashed = report->process.threads.items[0], *worker = report->process.threads.items[1];
    assert_ptr_equal(report->stacks.items[0]->thread, crashed);
    assert_ptr_equal(report->stacks.items[1]->thread, worker);
    assert_ptr_equal(report->stacks.items[2]->thread, worker);
    assert_slice(worker->name, "worker");
    assert_int_equal(crashed->registers.count, 8);
    assert_register(crashed, "x1", 0xb400007b00002000);
    assert_register(crashed, "pst", 0x60001000);
    assert_register(worker, "x0", 7);
    assert_int_equal(crashed->memory.count, 3);
    assert_range(crashed, 0, "x1", 0x7b00002000, "abcdefghijklmnop0123456789abcdef");
    assert_range(crashed, 1, "x1", 0x7b00002028, "ABCDEFGH");
    assert_range(crashed, 2, "sp", 0x7fe0001000, "1111111122222222");
}

static void check_tombstone(const struct report *report) {
    const struct process *process = &report->process;
    check_tombstone_threads(report);
    assert_int_equal(process->mappings.count, 4);
    const struct memory_mapping *code = process_mapping_at(process, 0x7b23b9ffff);
    assert_int_equal(code->permissions, MAPPING_READ | MAPPING_EXECUTE);
    assert_int_equal(code->file.map_offset, 0x1000);
    assert_slice(code->file.path, "/data/app/x/libshop.so");
    assert_slice(code->file.id.hex, "9f3c00aa");
    assert_slice(process_mapping_at(process, 0x7b00002000)->file.path, "[anon:scudo:primary]");
    assert_slice(process_mapping_at(process, 0x7b23ba0000)->file.path, "");
    assert_slice(process_mapping_at(process, 0x7b24000000)->file.path, "[anon:dalvik-/system/boot.art]");
    assert_null(process_mapping_at(process, 0x7b23ba1000));
    assert_descriptor(process, 0, 0, "/dev/null", "");
    assert_descriptor(process, 1, 31, "/data/my cart (1).db", "unique_fd 0x7b00");
    assert_descriptor(process, 2, 32, "socket:[99]", "");
    assert_int_equal(process->log.count, 2);
    const struct log_entry *entry = &process->log.items[0];
    assert_slice(entry->buffer, "main");
    assert_slice(entry->time, "03-04 10:11:11.000");
    assert_slice(entry->tag, "Shop Net");
    assert_slice(entry->message, "sent: 3");
    assert_true(entry->pid == 70 && entry->tid == 72 && entry->level == 'I');
}

UNIT_TEST(a_tombstone) {
    read_log(slice_of(tombstone), check_tombstone);
}

UNIT_TEST(a_tombstone_in_logcat_among_other_lines) {
    struct buffer log = {0};
    for (struct slice rest = slice_of(tombstone); rest.size;) {
        struct slice line = slice_before(rest, "\n");
        rest = slice_after(rest, "\n");
        buffer_printf(&log, "03-04 10:11:13.000    90    90 F DEBUG   : %.*s\n", SLICE_ARG(line));
        buffer_add_text(&log, "03-04 10:11:13.000    91    91 I Other   : x0  00000001  x1  00000002\n");
    }
    read_log(buffer_slice(&log), check_tombstone_threads);
    buffer_free(&log);
}

static void check_history(const struct report *report) {
    assert_int_equal(report->process.log.count, MAX_HISTORY_REPORT_LINES);
    const struct log_entry *last = &report->process.log.items[MAX_HISTORY_REPORT_LINES - 1];
    assert_slice(last[-1].message, "step 996");
    assert_slice(last->message, "step 998");
    assert_slice(last->tag, "Shop");
}

UNIT_TEST(a_crash_in_logcat_takes_the_earlier_lines_of_its_process) {
    static const char *const crashes[] = {
        "F/DEBUG( 90): " BANNER "F/DEBUG( 90): pid: 70, tid: 71, name: pay\nF/DEBUG( 90): " FRAME,
        "E/AndroidRuntime( 70): FATAL EXCEPTION: main\nE/AndroidRuntime( 70): Process: com.example.shop, PID: 70\n"
        "E/AndroidRuntime( 70): at shop.Cart.pay(Cart.java:3)\n"};
    for (size_t crash = 0; crash < COUNT_OF(crashes); crash++) {
        struct buffer log = {0};
        for (int i = 0; i < 1000; i++)
            buffer_printf(&log, "I/Shop( %d): step %d\n", i % 2 ? 80 : 70, i);
        buffer_add_text(&log, crashes[crash]);
        read_log(buffer_slice(&log), check_history);
        buffer_free(&log);
    }
}

static void check_old_tombstone(const struct report *report) {
    const struct thread *thread = report->stacks.items[0]->thread;
    assert_int_equal(thread->registers.count, 7);
    assert_register(thread, "cpsr", 0x600f0010);
    assert_register(thread, "d1", 0x3ff0000000000000);
    assert_int_equal(thread->memory.count, 3);
    assert_range(thread, 0, "stack", 0xbe800ffc, "abcdefgh");
    assert_range(thread, 1, "stack", 0xbe801040, "ijkl");
    assert_range(thread, 2, "pc", 0x40001230, "0000111122223333");
}

UNIT_TEST(a_32_bit_tombstone_with_a_stack_dump) {
    read_log(slice_of(HEAD "    r0 00000027  r1 deadbaad\n    sp be801000  pc 40001234  cpsr 600f0010\n"
                           "    d0  0000000000000000  d1  3ff0000000000000\n\nbacktrace:\n" FRAME "\nstack:\n"
                           "         be800ffc  64636261  /system/lib/libc.so (abort+4)\n"
                           "    #00  be801000  68676665  deadbeef\n         ........  ........\n"
                           "    #01  be801040  6c6b6a69\n\ncode around pc:\n"
                           "    40001230 30303030 31313131 32323232 33333333  00001111\n"),
             check_old_tombstone);
}

static void check_headless_registers(const struct report *report) {
    assert_int_equal(report->stacks.items[0]->thread->id, 0);
    assert_register(report->stacks.items[0]->thread, "rip", 0x7b23b81234);
}

UNIT_TEST(registers_without_a_thread_heading) {
    read_log(slice_of(SEGV "    rbp 00007ffe00000010  rsp 00007ffe00000000  rip 0000007b23b81234\n" FRAME),
             check_headless_registers);
}

static void check_cppcrash(const struct report *report) {
    const struct process *process = &report->process;
    const struct thread *crashed = report->stacks.items[0]->thread, *other = report->stacks.items[1]->thread;
    assert_true(report->event == EVENT_CRASH && process->pid == 70 && crashed->id == 71 && other->id == 70);
    assert_int_equal(crashed->registers.count, 4);
    assert_register(crashed, "cpsr", 0x8c0010);
    assert_int_equal(other->registers.count + other->memory.count, 0);
    assert_range(crashed, 0, "r1", 0xf693f154, "abcdefgh");
    assert_range(crashed, 1, "pc", 0xf797be30, "ijkl");
    assert_range(crashed, 2, "stack", 0xf693f154, "abcdefgh");
    assert_slice(process_mapping_at(process, 0x24e8000)->file.path, "[heap]");
    assert_descriptor(process, 0, 0, "/dev/null", "");
    assert_descriptor(process, 1, 21, "/data/my cart.db", "FILE* 5351");
    assert_int_equal(process->log.count, 1);
    assert_slice(process->log.items[0].tag, "A00000/Shop");
}

UNIT_TEST(a_cppcrash) {
    read_log(slice_of("Build info:OpenHarmony 6.0\nPid:70\nUid:20010045\nReason:Signal:SIGSEGV(SEGV_MAPERR)@0x10\n"
                      "Fault thread info:\nTid:71, Name:pay\n" FRAME "Registers:\nr0:00000000 r1:f693f15c\n"
                      "sp:f693f158\ncpsr:008c0010\nOther thread info:\nTid:70, Name:shop\n" FRAME "Uid:20010045\n"
                      "Memory near registers:\nr1([anon:stack:71]):\n    f693f154 64636261\n    f693f158 68676665\n"
                      "pc(/system/lib/libc.so):\n    f797be30 6c6b6a69\n"
                      "FaultStack:\n    f693f154 64636261\nsp0:f693f158 68676665\n\n"
                      "Maps:\n24e8000-2506000 rw-p 00000000 [heap]\n"
                      "OpenFiles:\n0->/dev/null native object of unknown type 0\n21->/data/my cart.db FILE* 5351\n"
                      "HiLog:\n07-18 20:29:51.576    70    71 E A00000/Shop: paying\n"),
             check_cppcrash);
}

static void check_anr(const struct report *report) {
    const struct stack *stack = report->stacks.items[0];
    const struct thread *blocked = stack->thread, *owner = report->stacks.items[1]->thread;
    assert_true(report->event == EVENT_HANG && report->process.pid == 70);
    assert_true(blocked->id == 70 && blocked->runtime_id == 1 && owner->id == 75 && owner->runtime_id == 5);
    assert_int_equal(report->process.threads.count, 3);
    assert_int_equal(blocked->locks.count, 2);
    const struct thread_lock *awaited = &blocked->locks.items[0], *held = &blocked->locks.items[1];
    assert_true(awaited->use == MONITOR_WAITING_TO_LOCK && awaited->object == 0xd3a2f0a);
    assert_int_equal(awaited->owner_runtime_id, 5);
    assert_slice(awaited->class_name, "java.lang.Class<shop.Cart>");
    assert_ptr_equal(awaited->frame, stack->frames.items[0]);
    assert_true(held->use == MONITOR_LOCKED && held->owner_runtime_id == 0 && held->frame == stack->frames.items[1]);
    assert_int_equal(owner->locks.count, 2);
    assert_true(owner->locks.items[0].use == MONITOR_SLEEPING_ON && owner->locks.items[0].object == 0);
}

UNIT_TEST(locks_in_an_anr_trace) {
    read_log(slice_of("----- pid 70 at 2026-03-04 10:11:12 -----\n\"main\" prio=5 tid=1 Blocked\n  | sysTid=70 nice=0\n"
                      "  at shop.Cart.add(Cart.java:3)\n"
                      "  - waiting to lock <0x0d3a2f0a> (a java.lang.Class<shop.Cart>) held by thread 5\n"
                      "  at shop.Main.run(Main.java:9)\n  - locked <0x01> (a a.b)\n\n"
                      "\"idle\" prio=5 tid=4 Native\n  | sysTid=74 nice=0\n  (no managed stack frames)\n\n"
                      "\"worker\" daemon prio=5 tid=5 Sleeping\n  | sysTid=75 nice=0\n"
                      "  at java.lang.Thread.sleep(Native method)\n  - sleeping on an unknown object\n"
                      "  at shop.Cart.pay(Cart.java:7)\n  - locked <0x0d3a2f0a> (a java.lang.Class<shop.Cart>)\n"),
             check_anr);
}

static void check_limits(const struct report *report) {
    const struct thread *thread = report->stacks.items[0]->thread;
    assert_int_equal(report->remarks.count, 3);
    assert_slice(report->remarks.items[0], "only the first 2 MiB of a report's memory dumps are read");
    assert_int_equal(thread->memory.count, 1);
    assert_in_range(thread->memory.items[0].bytes.size, MAX_PROCESS_PART_BYTES / 4, MAX_PROCESS_PART_BYTES);
    assert_in_range(report->process.descriptors.count, 32768, 60000);
    assert_slice(process_mapping_at(&report->process, 0x1000)->file.path, "/x/libshop.so");
    assert_true(report->arena.bytes < (size_t)12 * MAX_PROCESS_PART_BYTES);
}

UNIT_TEST(each_part_stops_at_its_limit) {
    enum { ROWS = 70000 };
    struct buffer log = {0};
    buffer_add_text(&log, HEAD FRAME "memory near sp:\n");
    for (unsigned i = 0; i < 2 * ROWS; i++)
        buffer_printf(&log, "%08x 00000000 00000000 00000000 00000000\n", 16 * i);
    buffer_add_text(&log, "open files:\n");
    for (unsigned i = 0; i < ROWS; i++)
        buffer_printf(&log, "fd %u: /dev/null\n", i);
    for (unsigned i = 0; i < ROWS; i++)
        buffer_printf(&log, "%x000-%x000 rw-p 0\n", i + 2, i + 3);
    buffer_add_text(&log, "1000-2000 r-xp 0 /x/libshop.so\n");
    read_log(buffer_slice(&log), check_limits);
    buffer_free(&log);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_tombstone),
        cmocka_unit_test(a_tombstone_in_logcat_among_other_lines),
        cmocka_unit_test(a_crash_in_logcat_takes_the_earlier_lines_of_its_process),
        cmocka_unit_test(a_32_bit_tombstone_with_a_stack_dump),
        cmocka_unit_test(registers_without_a_thread_heading),
        cmocka_unit_test(a_cppcrash),
        cmocka_unit_test(locks_in_an_anr_trace),
        cmocka_unit_test(each_part_stops_at_its_limit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
