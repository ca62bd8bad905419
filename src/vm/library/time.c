/* TimeUnit, and the time zone that needs no database. There is no clock. */
#include "vm/library/library.h"

#define UNIT_CLASS "java.util.concurrent.TimeUnit"
#define UNIT "Ljava/util/concurrent/TimeUnit;"

enum time_unit { NANOS, MICROS, MILLIS, SECONDS, MINUTES, HOURS, DAYS, UNIT_COUNT };

static const struct {
    const char *name;
    int64_t nanoseconds;
} units[UNIT_COUNT] = {
    {"NANOSECONDS", 1},       {"MICROSECONDS", 1000},   {"MILLISECONDS", 1000000}, {"SECONDS", 1000000000},
    {"MINUTES", 60000000000}, {"HOURS", 3600000000000}, {"DAYS", 86400000000000},
};

NATIVE(unit_start) {
    for (int32_t i = 0; i < UNIT_COUNT; i++) {
        union vm_value fields[] = {vm_ref(vm_new(vm, UNIT_CLASS)), vm_ref(string_of(vm, units[i].name)), vm_int(i)};
        vm_call_exact(vm, vm_class(vm, "java.lang.Enum"), "<init>(" STRING "I)V", fields);
        *vm_static(vm, UNIT_CLASS, units[i].name) = fields[0];
    }
    return VM_VOID;
}

NATIVE(unit_values) {
    struct vm_array *all = vm_new_array(vm, "[L" UNIT_CLASS ";", UNIT_COUNT);
    for (int32_t i = 0; i < UNIT_COUNT; i++)
        ITEMS(all)[i] = vm_static(vm, UNIT_CLASS, units[i].name)->ref;
    return vm_ref(all);
}

static enum time_unit unit_of(struct vm *vm, void *constant) {
    int32_t ordinal = ASK(constant, "ordinal()I").i;
    require_index(vm, OUT_OF_BOUNDS, ordinal, UNIT_COUNT);
    return (enum time_unit)ordinal;
}

static union vm_value converted(int64_t amount, enum time_unit from, enum time_unit to) {
    if (from < to)
        return vm_long(amount / (units[to].nanoseconds / units[from].nanoseconds));
    int64_t product;
    bool overflows = __builtin_mul_overflow(amount, units[from].nanoseconds / units[to].nanoseconds, &product);
    return vm_long(!overflows ? product : amount < 0 ? INT64_MIN : INT64_MAX);
}

RETURNS(convert, converted(LONG(1), unit_of(vm, REF(2)), unit_of(vm, REF(0))))
RETURNS(to_nanos, converted(LONG(1), unit_of(vm, REF(0)), NANOS))
RETURNS(to_micros, converted(LONG(1), unit_of(vm, REF(0)), MICROS))
RETURNS(to_millis, converted(LONG(1), unit_of(vm, REF(0)), MILLIS))
RETURNS(to_seconds, converted(LONG(1), unit_of(vm, REF(0)), SECONDS))
RETURNS(to_minutes, converted(LONG(1), unit_of(vm, REF(0)), MINUTES))
RETURNS(to_hours, converted(LONG(1), unit_of(vm, REF(0)), HOURS))
RETURNS(to_days, converted(LONG(1), unit_of(vm, REF(0)), DAYS))

static const struct vm_native unit_methods[] = {
    STATIC("<clinit>()V", unit_start),
    STATIC("values()[" UNIT, unit_values),
    METHOD("convert(J" UNIT ")J", convert),
    METHOD("toNanos(J)J", to_nanos),
    METHOD("toMicros(J)J", to_micros),
    METHOD("toMillis(J)J", to_millis),
    METHOD("toSeconds(J)J", to_seconds),
    METHOD("toMinutes(J)J", to_minutes),
    METHOD("toHours(J)J", to_hours),
    METHOD("toDays(J)J", to_days),
    {0},
};

NATIVE(zone_named) {
    const char *id = utf8_of(vm, TEXT(0));
    if (strcmp(id, "GMT") != 0 && strcmp(id, "UTC") != 0)
        vm_unsupported(vm, "the time zone %.100s", id);
    struct box *zone = vm_new(vm, "java.util.TimeZone");
    zone->value = args[0];
    return vm_ref(zone);
}

RETURNS(zone_id, SELF(box)->value)

static const struct vm_native zone_methods[] = {
    STATIC("getTimeZone(" STRING ")" UTIL(TimeZone), zone_named),
    METHOD("getID()" STRING, zone_id),
    METHOD("equals(" OBJECT ")Z", NULL),
    METHOD("hashCode()I", NULL),
    METHOD("toString()" STRING, NULL),
    {0},
};

const struct vm_library_class time_classes[] = {
    {.name = UNIT_CLASS,
     .super = "java.lang.Enum",
     .flags = VM_FINAL | VM_ENUM,
     .methods = unit_methods,
     .statics = "NANOSECONDS:" UNIT " MICROSECONDS:" UNIT " MILLISECONDS:" UNIT " SECONDS:" UNIT " MINUTES:" UNIT
                " HOURS:" UNIT " DAYS:" UNIT},
    {.name = "java.util.TimeZone",
     .interfaces = "java.lang.Cloneable " SERIALIZABLE,
     FIELDS(box, AT(box, value)),
     .methods = zone_methods},
    {0},
};
