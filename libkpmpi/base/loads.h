/* How many libraries the process has loaded so far: a cheap way to notice a new one. */
#ifndef KP_LOADS_H
#define KP_LOADS_H

unsigned long long kp_load_count(void);

#endif
