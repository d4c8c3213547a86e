/* An export format. exports/NAME.c defines `const kp_export kp_export_NAME`. */
#ifndef KP_EXPORT_H
#define KP_EXPORT_H

#include "kpreport/commands/cli/args.h"

typedef struct {
  const char *name;
  const char *summary;
  int (*run)(
      const kp_args *args); /* loads its input, writes to kp_output, returns the exit status */
} kp_export;

#endif
