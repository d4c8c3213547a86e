/* Notices when the program, a library or another tool begins to use CUPTI, which serves one client
 * in a process. */
#ifndef KP_GPU_CUPTI_CLAIMS_H
#define KP_GPU_CUPTI_CLAIMS_H

/* From now on, `give_up` is called before each call that would take CUPTI or change its settings,
 * on the thread that makes it. CUPTI must be loaded. Call it once. */
void kp_cupti_watch_claims(void (*give_up)(void));

#endif
