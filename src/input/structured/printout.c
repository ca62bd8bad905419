#include "input/structured/printout.h"

#include "base/bounds.h"

bool printout_is_too_large(const struct printout *out) {
    return out->passed_bytes + out->text.size > MAX_WHOLE_LOG_BYTES;
}

bool printout_goes_on(struct printout *out) {
    if (out->has_take_failed || out->text.failed || printout_is_too_large(out))
        return false;
    if (out->text.size <= out->piece_bytes)
        return true;
    struct slice rest = out->take ? buffer_slice(&out->text) : NO_SLICE;
    out->has_take_failed = out->take && !out->take(out->context, &rest);
    out->passed_bytes += out->text.size - rest.size;
    buffer_drop(&out->text, out->text.size - rest.size);
    return !out->has_take_failed;
}
