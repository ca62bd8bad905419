/* For users of the decoder within this project, who want the reports themselves. */
#ifndef API_DECODER_H
#define API_DECODER_H

#include "report/report.h"
#include "unstack/unstack.h"

/* The report is resolved, and is freed after the call. */
typedef bool report_taker(void *context, struct report *report, struct unstack_error *error);

/* From now on each report goes to `take`, with the options' context, and nothing is written. */
void decoder_divert(struct unstack_decoder *decoder, report_taker *take);

/* Doubts go to `remark` even where a summary has them, for output that no one may look at. */
void decoder_remark_on_doubts(struct unstack_decoder *decoder);

/* Whether a frame of the app was missing or a mismatch. */
bool decoder_lacks_symbols(const struct unstack_decoder *decoder);

/* Output of more than this is an UNSTACK_LIMIT error, which comes before much more than that is in memory. */
void decoder_limit_output(struct unstack_decoder *decoder, uint64_t bytes);

/* Whether that limit was the cause of an error. */
bool decoder_is_over_limit(const struct unstack_decoder *decoder);

#endif
