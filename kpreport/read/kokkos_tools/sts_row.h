/* One row of the tree in space-time-stack's report, whose columns have changed over the years. */
#ifndef KP_STS_ROW_H
#define KP_STS_ROW_H

#include "kpreport/read/kokkos_tools/sts_tree.h"

#define KP_STS_BRANCH "|-> "

enum { KP_STS_MAX_COLUMNS = 16 };

/* The columns before the name, one letter each. All zeros until a header line has been read. */
typedef struct {
  char letters[KP_STS_MAX_COLUMNS + 1];
} kp_sts_columns;

/* Appends the columns that a line of the header names, such as "<average time> <remainder>". */
void kp_sts_read_header(kp_sts_columns *columns, const char *line);

/* Whether the line ends with a type such as "[for]", as the rest of a row that was cut does. */
bool kp_sts_ends_as_row(const char *line);

/* Fills `entry` from what follows a row's "|-> ", or returns false. The entry borrows its name.
 * Where the header is missing, each set of columns that the tool has had is tried. */
bool kp_sts_parse_row(const kp_sts_columns *columns, char *row, kp_sts_entry *entry);

#endif
