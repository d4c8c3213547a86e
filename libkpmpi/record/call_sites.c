#include "libkpmpi/record/call_sites.h"

static void never_check(kp_node *node) { node->next_site_check = UINT64_MAX; }

void (*kp_check_call_site)(kp_node *node) = never_check;
