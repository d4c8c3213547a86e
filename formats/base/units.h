/* Figures as a person reads them: three digits and a unit, the same in every locale. NAN is "-".
 * The text is returned by value, so `kp_duration(ns).text` can stand in a printf. */
#ifndef KP_UNITS_H
#define KP_UNITS_H

typedef struct {
  char text[32];
} kp_figure;

kp_figure kp_duration(double nanoseconds);      /* "12.3 ms", "4021 s" */
kp_figure kp_size(double bytes);                /* "512 B", "1.50 GiB" */
kp_figure kp_count(double count);               /* "7", "2.5", "31,146", "12.3M" */
kp_figure kp_percent(double percent);           /* "12.3%" */
kp_figure kp_fixed(double value, int decimals); /* "%.*f" with a point, up to 9 decimals */

#endif
