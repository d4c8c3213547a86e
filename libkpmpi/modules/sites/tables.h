/* Declares the tables of formats/model/samples.h. */
#ifndef KP_SAMPLE_TABLES_H
#define KP_SAMPLE_TABLES_H

#include "formats/model/samples.h"
#include "libkpmpi/record/metrics.h"

/* Declares the table with that name and its metrics, in a module's `start`. Returns the numbers of
 * all that has been declared so far. */
kp_sample_tables kp_declare_sample_table(const char *name, kp_table_writer write);

#endif
