/* The numbers of the tables and metrics that kp_declare_wait_tables has declared. */
#ifndef KP_DECLARED_TABLES_H
#define KP_DECLARED_TABLES_H

#include "formats/model/wait_tables.h"

extern __attribute__((visibility("hidden"))) kp_wait_tables kp_declared_waits;

#endif
