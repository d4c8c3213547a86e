/* The layouts of the activity records that this version of CUPTI writes. */
#ifndef KP_CUPTI_RECORDS_H
#define KP_CUPTI_RECORDS_H

#include <cupti.h>

#if CUPTI_API_VERSION >= 130000
typedef CUpti_ActivityKernel10 kp_cupti_kernel;
typedef CUpti_ActivityMemcpy6 kp_cupti_copy;
typedef CUpti_ActivityUnifiedMemoryCounter3 kp_cupti_migration;
#else
/* Later releases of CUDA 12 only add fields behind those that are read. */
typedef CUpti_ActivityKernel9 kp_cupti_kernel;
typedef CUpti_ActivityMemcpy5 kp_cupti_copy;
typedef CUpti_ActivityUnifiedMemoryCounter2 kp_cupti_migration;
#endif
typedef CUpti_ActivityMemcpyPtoP4 kp_cupti_peer_copy;
typedef CUpti_ActivityMemset4 kp_cupti_memset;

#endif
