/* What compare and history keep of one run, so that its profile can go: who it was, and its figures
 * by the nodes of an atlas. The caller frees a sample, whatever taking it returned. */
#ifndef KP_SAMPLE_H
#define KP_SAMPLE_H

#include "kpreport/query/compare/atlas.h"

typedef enum {
  KP_PART_MAX,
  KP_PART_MEAN,
  KP_PART_MIN,
  KP_PART_STDDEV,
  KP_PART_OWN, /* of a time: what its children do not account for. The comparison fills it in. */
  KP_PART_COUNT
} kp_part;

/* A stat over ranks. What the run lacks is NAN, or KP_NONE for a rank. */
typedef struct {
  double parts[KP_PART_COUNT];
  uint32_t max_rank;
  uint32_t min_rank;
} kp_figures;

/* Texts belong to the atlas. */
typedef struct {
  const char *key;
  const char *value;
} kp_meta;

typedef struct {
  const char *source; /* its file or folder */
  const char *id;
  const char *program;
  const char *filter;
  const char *host; /* of its lowest rank */
  kp_meta *meta;    /* sorted by key */
  uint32_t meta_count;
  uint64_t started;
  uint64_t fingerprint; /* equal for two copies of one run */
  uint32_t ranks;       /* the size of the job; 0 if unknown */
  uint32_t ranks_present;
  kp_timing timing;
  bool complete;
  bool mpi_timed;

  uint32_t count;
  uint32_t *nodes;                       /* by row; row 0 is the root */
  kp_figures *figures[KP_MEASURE_COUNT]; /* by row; NULL for zeros */
  bool known[KP_MEASURE_COUNT];
} kp_sample;

/* Adds the profile's paths to the atlas. Nodes that a rename joins are summed part by part. False
 * when out of memory. */
bool kp_sample_take(kp_sample *sample, kp_atlas *atlas, const kp_profile *profile,
                    const char *source);
void kp_sample_drop_figures(kp_sample *sample);
void kp_sample_free(kp_sample *sample);

/* NULL if the run has no such key. */
const char *kp_sample_meta(const kp_sample *sample, const char *key);

/* The ranks that it names are those of the larger. */
void kp_figures_add(kp_figures *into, const kp_figures *from);

#endif
