/* For users of the decoder within this project, who want the reports themselves. */
#ifndef API_DECODER_H
#define API_DECODER_H

#include "report/report.h"
#include "unstack/unstack.h"

/* The report is resolved, and is freed after the call. */
typedef bool report_taker(void *context, struct report *report, struct unstack_error *error);

/* From now on each report goes to `take`, with the options' context, and nothing is written. */
void decoder_divert(struct unstack_decoder *decoder, report_taker *take);

#endif
