/* Builds a kpmpi_frame, column by column. */
#ifndef KP_LIBRARY_FRAME_H
#define KP_LIBRARY_FRAME_H

#include "formats/model/profile.h"
#include "kpmpi_read.h"

typedef struct kp_frame kp_frame;

/* A frame with no rows or columns. Finishing it gives what the caller of the library gets, and
 * frees with kpmpi_read_free_frame. */
kp_frame *kp_frame_new(void);
kpmpi_frame *kp_frame_finish(kp_frame *frame);

/* Sets the number of rows, which may move the columns. New cells must be filled. */
void kp_frame_resize(kp_frame *frame, size_t rows);

/* Each returns the cells of the column with that name, which is added if it is new. A new column is
 * unknown in every row. */
double *kp_frame_numbers(kp_frame *frame, const char *name);
double *kp_frame_integers(kp_frame *frame, const char *name);
int32_t *kp_frame_texts(kp_frame *frame, const char *name);

/* The cell for a text, which is copied. NULL is unknown. */
int32_t kp_frame_text(kp_frame *frame, const char *text);

/* Says why the frame is empty or less than was asked for. The text is copied. */
void kp_frame_note(kp_frame *frame, const char *note);

/* The columns of a stat: NAME for the mean, NAME_min, NAME_max and so on. */
typedef struct {
  double *mean;
  double *min;
  double *max;
  double *stddev;
  double *min_rank;
  double *max_rank;
} kp_stat_columns;

kp_stat_columns kp_frame_stats(kp_frame *frame, const char *name);
void kp_set_stat_cells(kp_stat_columns columns, size_t row, kp_stat stat, uint32_t ranks,
                       kp_unit unit);

/* A figure of the model in seconds, bytes or as a count. */
double kp_in_report_units(double figure, kp_unit unit);

/* A rank or another number of a key, of which KP_NONE is unknown. */
double kp_key_number(uint32_t number);

#endif
